#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include <sluice/http.hpp>

#include "text/ascii.hpp"

// The grammar that HTTP header values share.
namespace sluice::detail {

/// Whether `text` may be a method or the name of a header or cookie.
constexpr bool is_http_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' ||
           std::string_view("!#$%&'*+.^_`|~").find(c) != std::string_view::npos;
  });
}

constexpr bool starts_with_ignoring_case(std::string_view text, std::string_view prefix) {
  return equals_ignoring_case(text.substr(0, prefix.size()), prefix);
}

constexpr bool contains_ignoring_case(std::string_view text, std::string_view part) {
  return !std::ranges::search(text, part, {}, to_lower, to_lower).empty();
}

/// Without one pair of surrounding double quotes.
constexpr std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

/// Walks a value of the form `type; name=value; name="value"`.
class HeaderParameters {
 public:
  constexpr explicit HeaderParameters(std::string_view value)
      : rest_(value), type_(trim_blanks(take_until(rest_, ';'))) {}

  [[nodiscard]] constexpr std::string_view type() const { return type_; }
  /// Whether `next` stopped before the end.
  [[nodiscard]] constexpr bool malformed() const { return !rest_.empty(); }

  /// The next parameter. A quoted value loses its quotes and keeps its backslashes.
  constexpr std::optional<Field> next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of("; \t"), rest_.size()));
    std::string_view text = rest_;
    const std::string_view name = trim_blanks(take_until(text, '='));
    if (!is_http_token(name)) return std::nullopt;
    text = trim_blanks(text);
    const std::size_t quoted = quoted_size(text);
    const std::string_view value =
        quoted != 0 ? text.substr(0, quoted) : text.substr(0, text.find_first_of("; \t\","));
    text = trim_blanks(text.substr(value.size()));
    if (!text.empty() && !text.starts_with(';')) return std::nullopt;
    rest_ = text;
    return Field{name, unquoted(value)};
  }

 private:
  /// Of the quoted string that `text` starts with, or zero.
  static constexpr std::size_t quoted_size(std::string_view text) {
    if (!text.starts_with('"')) return 0;
    for (std::size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
      if (text[i] == '"') return i + 1;
    }
    return 0;
  }

  std::string_view rest_;
  std::string_view type_;
};

}  // namespace sluice::detail
