#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sluice::detail::yaml {

/// A mistake at a line of the text, counted from 1.
struct Mistake {
  int line = 1;
  /// The cause and the remedy.
  std::string problem{};
};

struct TreeNode {
  enum class Kind { empty, text, list, map };
  struct Member {
    const TreeNode* name = nullptr;
    const TreeNode* value = nullptr;
  };

  Kind kind = Kind::empty;
  int line = 1;
  std::string text{};
  std::vector<const TreeNode*> items{};
  /// Each name is text, and none is repeated.
  std::vector<Member> members{};
};

/// One YAML document, with its aliases followed and its merge keys applied.
class Document {
 public:
  static constexpr std::size_t max_bytes = std::size_t{4} << 20;

  /// Throws `Mistake`.
  explicit Document(std::string_view source);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const TreeNode& root() const { return *root_; }
  /// The line of a field such as "policies.sms.limits[0].count", or else of its nearest parent.
  [[nodiscard]] int line_of(std::string_view path) const;

 private:
  std::deque<TreeNode> nodes_;
  const TreeNode* root_ = nullptr;
};

}  // namespace sluice::detail::yaml
