#include "rules/yaml/source.hpp"

#include <charconv>
#include <optional>
#include <string_view>

#include <fmt/format.h>

namespace sluice::detail::yaml {
namespace {

constexpr std::size_t escape_size = 6;

/// The ten bits of the escape at `at`, if it is of the surrogates that begin with `first`.
std::optional<unsigned> surrogate_at(std::string_view text, std::size_t at, unsigned first) {
  const std::string_view escape = text.substr(at, escape_size);
  unsigned unit = 0;
  if (escape.starts_with("\\u")) std::from_chars(escape.begin() + 2, escape.end(), unit, 16);
  return (unit & ~0x3FFU) == first ? std::optional(unit - first) : std::nullopt;
}

std::optional<unsigned> character_of_pair_at(std::string_view text, std::size_t at) {
  const auto high = surrogate_at(text, at, 0xD800);
  const auto low = high ? surrogate_at(text, at + escape_size, 0xDC00) : std::nullopt;
  return high && low ? std::optional(0x10000 + (*high << 10 | *low)) : std::nullopt;
}

/// A scalar's offset is that of its anchor or tag.
std::size_t after_properties(std::string_view text, std::size_t at) {
  constexpr std::string_view blanks = " \t\r\n";
  while (at < text.size() && (text[at] == '&' || text[at] == '!'))
    at = text.find_first_not_of(blanks, text.find_first_of(blanks, at));
  return at;
}

}  // namespace

std::string with_line_feeds(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

std::string with_surrogates_masked(std::string text) {
  for (auto at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    if (character_of_pair_at(text, at)) text[at + 2] = text[at + escape_size + 2] = 'E';
  }
  return text;
}

std::string with_surrogates_joined(const std::string& text, std::span<const std::size_t> scalars) {
  std::string joined;
  std::size_t copied = 0;
  for (const std::size_t scalar : scalars) {
    std::size_t at = after_properties(text, scalar);
    if (at < copied || at >= text.size() || text[at] != '"') continue;
    for (++at; at < text.size() && text[at] != '"'; at += text[at] == '\\' ? 2 : 1) {
      const std::optional<unsigned> character = character_of_pair_at(text, at);
      if (!character) continue;
      joined.append(text, copied, at - copied) += fmt::format("\\U{:08X}", *character);
      copied = at + 2 * escape_size;
    }
  }
  return joined.append(text, copied);
}

}  // namespace sluice::detail::yaml
