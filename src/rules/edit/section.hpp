#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice::detail::edit {

/// Without common indentation or trailing blank lines, and with a line feed after each line.
[[nodiscard]] std::string unindented(std::string_view text);
/// With a blank line in place of an opening `---` and of a closing `...`.
[[nodiscard]] std::string without_document_markers(std::string_view text);

/// Where the policies stand in the UTF-8 text of a rule file.
class Section {
 public:
  /// `text` must have passed as a `Document`.
  explicit Section(std::string text);

  /// Whether the file has a `policies` field of its own.
  [[nodiscard]] bool exists() const { return layout_ != Layout::absent; }
  /// Whether the whole file is one `{ }`, as JSON is.
  [[nodiscard]] bool is_within_braces() const { return is_within_braces_; }
  /// Unindented.
  [[nodiscard]] std::string policies() const;
  /// How much text there is from the next field on.
  [[nodiscard]] std::size_t tail_size() const { return text_.size() - next_field_; }

  struct Replaced {
    std::string text;
    /// The lines that the policies fill, counted from 1.
    int first_line = 0;
    int last_line = 0;
  };
  /// The file with these policies, which are unindented and not empty.
  [[nodiscard]] Replaced with(std::string_view policies) const;

 private:
  enum class Layout { absent, below_name, beside_name };

  void find_block(std::size_t name);
  [[nodiscard]] std::size_t end_of_block(std::size_t from) const;
  [[nodiscard]] std::string_view body() const;
  [[nodiscard]] std::string indented(std::string_view policies) const;

  std::string text_;
  std::string newline_ = "\n";
  Layout layout_ = Layout::absent;
  bool is_within_braces_ = false;
  /// Of the file's own fields.
  std::size_t margin_ = 0;
  /// What an edit replaces. Of a block, it is whole lines but for the last one's ending.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t next_field_ = 0;
};

}  // namespace sluice::detail::edit
