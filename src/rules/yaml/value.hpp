#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sluice/clock.hpp>

#include "rules/names.hpp"
#include "rules/yaml/document.hpp"

// Reads a document into structs. Each type has an overload of `read`, and a struct's overload lists
// its fields, one a line. All of it throws `Mistake`.
namespace sluice::detail::yaml {

/// Lets a document be read without some of the secrets and files that it names.
struct Shortage {
  /// For a field such as "admin.tls.key_file".
  std::function<bool(std::string_view field)> is_needed;
  bool has_occurred = false;
};

/// A node, and the way to it for error messages. Borrows its parent.
class Value {
 public:
  /// A document's root. Files that it names are found in `directory`.
  Value(const TreeNode& root, const std::filesystem::path& directory, Shortage* shortage = nullptr)
      : node_(root), directory_(directory), shortage_(shortage), line_(root.line) {}
  Value(const Value& map, const TreeNode::Member& member);
  Value(const Value& list, std::size_t index);

  [[nodiscard]] bool is_text() const { return node_.kind == TreeNode::Kind::text; }
  [[nodiscard]] bool is_list() const { return node_.kind == TreeNode::Kind::list; }
  [[nodiscard]] bool is_map() const { return node_.kind == TreeNode::Kind::map; }
  [[nodiscard]] const TreeNode& node() const { return node_; }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }

  /// Fails unless this is text that is not empty. `wanted` is like "a duration, such as 30s".
  [[nodiscard]] const std::string& text(std::string_view wanted) const;
  /// Fails unless this is a map.
  [[nodiscard]] std::span<const TreeNode::Member> members(std::string_view wanted) const;

  /// For a secret or a file that cannot be had: whether the reader may go on without it.
  [[nodiscard]] bool do_without() const;

  [[noreturn]] void fail(std::string_view problem) const { fail_at(line_, problem); }
  [[noreturn]] void fail_at(int line, std::string_view problem) const;
  /// Says what this is and what it should be, without quoting it.
  [[noreturn]] void fail_wanting(std::string_view wanted) const;

 private:
  [[nodiscard]] std::string path() const;

  const TreeNode& node_;
  const std::filesystem::path& directory_;
  Shortage* shortage_;
  int line_;
  const Value* parent_ = nullptr;
  std::string_view name_;
  std::size_t index_ = 0;
};

void read(const Value& value, std::string& out);
void read(const Value& value, Duration& out);
void read(const Value& value, bool& out);
/// From such as "0.5" or "50%".
void read(const Value& value, double& out);
/// A path, which is relative to the rule file.
void read_path(const Value& value, std::string& out);
/// Bytes, from such as "1MiB".
void read_size(const Value& value, std::size_t& out);
[[nodiscard]] std::int64_t read_integer(const Value& value, std::int64_t least, std::int64_t most);

template <std::integral Integer>
  requires(!std::same_as<Integer, bool>)
void read(const Value& value, Integer& out) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto most = std::min<std::uint64_t>(Limits::max(), INT64_MAX);
  out = static_cast<Integer>(read_integer(value, Limits::min(), most));
}

template <class Enum>
[[nodiscard]] std::vector<std::string_view> enumerator_names() {
  std::vector<std::string_view> names;
  for (const auto& named : names_of(Enum())) names.push_back(named.name);
  return names;
}

/// Which of `names` this text is.
[[nodiscard]] std::size_t choose(const Value& value, std::span<const std::string_view> names);
/// Which of `names` this member of a map has.
[[nodiscard]] std::size_t choose_field(const Value& map, const TreeNode::Member& member,
                                       std::span<const std::string_view> names);

template <class Enum>
  requires std::is_enum_v<Enum>
void read(const Value& value, Enum& out) {
  out = names_of(out)[choose(value, enumerator_names<Enum>())].value;
}

template <class Item>
void read(const Value& value, std::optional<Item>& out) {
  read(value, out.emplace());
}

/// One piece of text may stand for a list of one.
template <class Item>
void read(const Value& value, std::vector<Item>& out) {
  if (std::same_as<Item, std::string> && value.is_text()) return read(value, out.emplace_back());
  if (!value.is_list()) value.fail_wanting("a list, with '- ' before each item or in [ ]");
  out.resize(value.node().items.size());
  for (std::size_t i = 0; i < out.size(); ++i) read(Value(value, i), out[i]);
}

/// A field's name, and where its value goes.
class Binding {
 public:
  template <class Target>
  Binding(std::string_view name, Target& target)
      : Binding(name, target, +[](const Value& value, Target& out) { read(value, out); }) {}

  /// For a field that is not read as its type usually is.
  template <class Target>
  Binding(std::string_view name, Target& target, void (*reader)(const Value&, Target&))
      : name_(name), fill_([&target, reader](const Value& value) { reader(value, target); }) {}

  [[nodiscard]] std::string_view name() const { return name_; }
  void fill(const Value& value) const { fill_(value); }

 private:
  std::string_view name_;
  std::function<void(const Value&)> fill_;
};

/// Reads a map that may have any of `fields`, and no others.
void read_fields(const Value& value, std::initializer_list<Binding> fields);

}  // namespace sluice::detail::yaml
