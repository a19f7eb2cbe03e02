#include "rules/edit/section.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>
#include <vector>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "rules/yaml/source.hpp"
#include "text/ascii.hpp"

namespace sluice::detail::edit {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// Removes and returns the first line, and drops its ending.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  return line;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_line(text));
  return lines;
}

std::size_t indent_of(std::string_view line) {
  return std::min(line.find_first_not_of(' '), line.size());
}

bool has_content(std::string_view line) {
  const std::string_view trimmed = trim_blanks(line);
  return !trimmed.empty() && !trimmed.starts_with('#');
}

bool is_marker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && !has_content(line.substr(marker.size()));
}

/// `nowhere` if no line has content.
std::size_t common_indent(const std::vector<std::string_view>& lines) {
  std::size_t least = nowhere;
  for (const std::string_view line : lines) {
    if (has_content(line)) least = std::min(least, indent_of(line));
  }
  return least;
}

std::string_view without_indent(std::string_view line, std::size_t most) {
  return line.substr(std::min(most, indent_of(line)));
}

/// Just after the `}` that closes the first `{` from `at` on, or `limit`.
std::size_t end_of_braces(std::string_view text, std::size_t at, std::size_t limit) {
  int depth = 0;
  char last = ':';
  for (; at < limit; ++at) {
    const char c = text[at];
    if (c == '#' && std::string_view(" \t\r\n").find(text[at - 1]) != nowhere) {
      at = std::min(text.find_first_of("\r\n", at), limit);
    } else if ((c == '"' || c == '\'') && std::string_view("{[,:'").find(last) != nowhere) {
      for (++at; at < limit && text[at] != c; ++at) at += c == '"' && text[at] == '\\' ? 1 : 0;
      last = c;
    } else if (static_cast<unsigned char>(c) > ' ') {
      // An apostrophe within plain text opens nothing.
      last = c == '\'' ? 'a' : c;
      if (c == '{') ++depth;
      if (c == '}' && --depth == 0) return at + 1;
    }
  }
  return limit;
}

/// The offsets of the file's own fields, which only the parser can tell from text that looks alike.
class Outline final : public YAML::EventHandler {
 public:
  explicit Outline(std::string text) {
    std::istringstream stream(yaml::with_surrogates_masked(yaml::with_line_feeds(std::move(text))));
    YAML::Parser parser(stream);
    while (items_ == 0 && parser.HandleNextDocument(*this)) {
    }
  }

  bool is_flow = false;
  std::size_t first_name = 0;
  /// Those of `policies`.
  std::size_t name = nowhere;
  std::size_t value = nowhere;
  std::size_t next_name = nowhere;

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { see(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { see(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& text) override {
    see(mark, text);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value style) override {
    if (depth_ == 0) is_flow = style == YAML::EmitterStyle::Flow;
    see(mark);
    ++depth_;
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    OnSequenceStart(mark, tag, anchor, style);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

 private:
  void see(const YAML::Mark& mark, std::string_view text = {}) {
    if (depth_ != 1) return;
    const auto at = static_cast<std::size_t>(mark.pos);
    if (items_ == 0) first_name = at;
    if (name == nowhere) {
      if (items_ % 2 == 0 && text == "policies") name = at;
    } else if (value == nowhere) {
      value = at;
    } else if (next_name == nowhere) {
      next_name = at;
    }
    ++items_;
  }

  int depth_ = 0;
  int items_ = 0;
};

std::size_t start_of_line(std::string_view text, std::size_t at) {
  return text.substr(0, at).find_last_of("\r\n") + 1;
}

}  // namespace

std::string unindented(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  while (!lines.empty() && trim_blanks(lines.back()).empty()) lines.pop_back();
  const std::size_t indent = common_indent(lines);
  std::string result;
  for (const std::string_view line : lines) result.append(without_indent(line, indent)) += '\n';
  return result;
}

std::string without_document_markers(std::string_view text) {
  std::vector<std::string_view> lines = lines_of(text);
  const auto first = std::ranges::find_if(lines, has_content);
  if (first != lines.end() && is_marker(*first, "---")) *first = {};
  const auto last = std::find_if(lines.rbegin(), lines.rend(), has_content);
  if (last != lines.rend() && is_marker(*last, "...")) *last = {};
  std::string result;
  for (const std::string_view line : lines) result.append(line) += '\n';
  return result;
}

Section::Section(std::string text) : text_(std::move(text)) {
  const Outline outline(text_);
  is_within_braces_ = outline.is_flow;
  next_field_ = std::min(outline.next_name, text_.size());
  const std::size_t ending = text_.find_first_of("\r\n", std::min(outline.name, text_.size()));
  if (const std::size_t at = ending != nowhere ? ending : text_.find_first_of("\r\n");
      at != nowhere) {
    newline_ = text_.substr(at, text_.compare(at, 2, "\r\n") == 0 ? 2 : 1);
  }
  const std::size_t first_line = start_of_line(text_, outline.first_name);
  margin_ = indent_of(std::string_view(text_).substr(first_line));

  if (outline.name == nowhere) {
    begin_ = end_ = is_within_braces_ ? outline.first_name : end_of_block(first_line);
    if (is_within_braces_) next_field_ = begin_;
  } else if (is_within_braces_) {
    layout_ = Layout::beside_name;
    begin_ = outline.value;
    end_ = end_of_braces(text_, begin_, next_field_);
  } else {
    find_block(outline.name);
  }
}

void Section::find_block(std::size_t name) {
  const std::size_t after_colon = std::min(text_.find(':', name), text_.size() - 1) + 1;
  std::string_view below = std::string_view(text_).substr(after_colon);
  layout_ = has_content(take_line(below)) ? Layout::beside_name : Layout::below_name;
  begin_ = layout_ == Layout::beside_name ? after_colon : text_.size() - below.size();
  end_ = std::max(begin_, end_of_block(begin_));
}

/// Comments at the margin that end a block belong to what follows it.
std::size_t Section::end_of_block(std::size_t from) const {
  const std::size_t limit =
      next_field_ < text_.size() ? start_of_line(text_, next_field_) : nowhere;
  std::string_view rest = std::string_view(text_).substr(0, limit);
  rest.remove_prefix(std::min(from, rest.size()));
  std::size_t end = from;
  while (!rest.empty()) {
    const std::string_view line = take_line(rest);
    if (is_marker(line, "---") || is_marker(line, "...")) break;
    if (has_content(line) || (indent_of(line) > margin_ && !trim_blanks(line).empty()))
      end = static_cast<std::size_t>(line.data() - text_.data()) + line.size();
  }
  return end;
}

std::string_view Section::body() const {
  return std::string_view(text_).substr(begin_, end_ - begin_);
}

std::string Section::policies() const {
  if (!exists()) return "{}\n";
  return unindented(layout_ == Layout::beside_name ? trim_blanks(body()) : body());
}

/// With a line feed after each line. A line that the file has already keeps its own indentation.
std::string Section::indented(std::string_view policies) const {
  std::vector<std::string_view> old_lines;
  if (layout_ == Layout::below_name) old_lines = lines_of(body());
  const std::size_t old_indent = common_indent(old_lines);
  const std::size_t indent =
      old_indent == nowhere || old_indent <= margin_ ? margin_ + 2 : old_indent;
  std::multimap<std::string_view, std::string_view> remarks;
  for (const std::string_view line : old_lines) {
    if (!has_content(line)) remarks.emplace(without_indent(line, indent), line);
  }
  std::string text;
  while (!policies.empty()) {
    const std::string_view line = take_line(policies);
    const auto old = remarks.lower_bound(line);
    if (old != remarks.end() && old->first == line && !policies.empty()) {
      text += old->second;
      remarks.erase(old);
    } else if (!line.empty()) {
      text.append(indent, ' ') += line;
    }
    text += '\n';
  }
  return text;
}

Section::Replaced Section::with(std::string_view policies) const {
  const bool stays_beside =
      is_within_braces_ || (layout_ == Layout::beside_name && policies.starts_with('{'));
  std::string text = text_.substr(0, begin_);
  if (!exists()) {
    text += is_within_braces_ ? R"("policies": )"
                              : newline_ + std::string(margin_, ' ') + "policies:" + newline_;
  } else if (layout_ == Layout::beside_name && !is_within_braces_) {
    text += stays_beside ? " " : newline_;
  }
  const auto first_line = static_cast<int>(lines_of(text + '.').size());
  const std::string laid_out = stays_beside ? std::string(policies) : indented(policies);
  const std::vector<std::string_view> lines = lines_of(laid_out);
  for (const std::string_view line : lines) text.append(line) += newline_;
  text.resize(text.size() - newline_.size());
  if (!exists() && is_within_braces_) text += ", ";
  return {text.append(text_, end_), first_line, first_line + static_cast<int>(lines.size()) - 1};
}

}  // namespace sluice::detail::edit
