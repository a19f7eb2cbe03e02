#include "rules/yaml/hints.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <simdjson.h>

#include "text/ascii.hpp"

namespace sluice::detail::yaml {
namespace {

constexpr std::string_view not_unicode =
    "this text is not valid Unicode, and may be GBK or another local encoding; save the file as "
    "UTF-8";

struct Hint {
  std::string_view sign;
  std::string_view problem;
};

constexpr auto lookalikes = std::to_array<Hint>({
    {"\u3000", "there is a full-width space here; use ordinary spaces"},
    {"\u00A0", "there is a no-break space here, as pasted from a web page; use ordinary spaces"},
    {"\u200B", "there is an invisible zero-width space here; type the line again"},
    {"：", "there is a full-width colon (：) here; use ':' and a space"},
    {"，", "there is a full-width comma (，) here; use ','"},
    {"｛", "there is a full-width brace here; use { and }"},
    {"｝", "there is a full-width brace here; use { and }"},
    {"【", "there is a full-width bracket here; use [ and ]"},
    {"】", "there is a full-width bracket here; use [ and ]"},
});

constexpr std::string_view alias_problem =
    "YAML takes a leading * for an alias, and no anchor has this name; put the value in quotes, as "
    "in \"*\", or define the anchor above";

/// By a part of yaml-cpp's message.
constexpr auto by_message = std::to_array<Hint>({
    {"alias", alias_problem},
    {"anchor is not defined", alias_problem},
    {"anchor", "YAML takes a leading & for an anchor; put the value in quotes"},
    {"escape",
     "a backslash between double quotes starts an escape; double it, or use single quotes"},
    {"hex number",
     "a backslash between double quotes starts an escape; double it, or use single quotes"},
    {"invalid unicode", "this escape names no character; type the character itself"},
    {"EOF in scalar", unclosed_quote},
    {"document indicator", unclosed_quote},
    {"map flow",
     "a { is not closed, here or above; add the } or a missing comma, and quote values that hold , "
     "[ ] { or }"},
    {"sequence flow",
     "a [ is not closed, here or above; add the ] or a missing comma, and quote values that hold , "
     "[ ] { or }"},
    {"flow end", "a bracket or brace closes nothing; remove it, or put the value in quotes"},
    {"map value",
     "a colon is out of place; line this up with its neighbours, check the line above for a "
     "missing ': ', and quote a value that holds ': '"},
    {"unknown token", "YAML reserves a value's first character; put the value in quotes"},
});

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string_view line_at(std::string_view text, int line) {
  std::string_view found;
  for (; line > 0; --line) found = take_until(text, '\n');
  return found;
}

bool is_unicode(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

/// A cause that can be seen in one line.
std::optional<std::string> line_problem(std::string_view line, std::string_view message) {
  line = line.substr(0, line.find(" #"));
  if (trim_blanks(line).starts_with('#')) return std::nullopt;
  if (contains(line.substr(0, line.find_first_not_of(" \t")), "\t")) {
    return "this line is indented with a tab; use spaces";
  }
  if (trim_blanks(line).starts_with("```")) return "this is a Markdown fence; remove the ``` lines";
  if (trim_blanks(line).starts_with("//")) return "// begins no comment here; use #";
  if (!is_unicode(line)) return std::string(not_unicode);
  if (contains(message, "flow") && contains(line, "/{")) {
    return "YAML takes the { of a pattern inside [...] or {...} for its own; put the pattern in "
           "quotes, as in [\"GET /users/{id}\"]";
  }
  if (contains(line, ": [") && contains(line, "]:")) {
    return "YAML takes a leading [ for a list; put the address in quotes, as in \"[::1]:8080\"";
  }
  return lookalike_problem(line);
}

/// Insertions, deletions and changes, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (to_lower(letter) == to_lower(b[j - 1]) ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({changed, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Mistake explain_syntax_error(std::string_view text, int line, std::string_view message) {
  line = std::max(line, 1);
  if (auto problem = line_problem(line_at(text, line), message)) return {line, *problem};
  // A line without a real colon runs on into the next, which is where the parser stops.
  if (const std::string_view above = line_at(text, line - 1); !contains(above, ": ")) {
    if (auto problem = line_problem(above, message)) return {line - 1, *problem};
  }
  for (const Hint& hint : by_message) {
    if (contains(message, hint.sign)) return {line, std::string(hint.problem)};
  }
  return {line,
          fmt::format(
              "this is not valid YAML ({}); check the indentation and the quotes, here and above",
              take_until(message, ':'))};
}

bool has_open_quote(std::string_view text, int line) {
  char open = 0;
  for (const char c : line_at(text, line)) {
    if (open == 0 && c == '#') break;
    if (open == 0 && (c == '"' || c == '\'')) {
      open = c;
    } else if (c == open) {
      open = 0;
    }
  }
  return open != 0;
}

std::optional<std::string> text_problem(std::string_view text, Quoting quoting) {
  if (!is_unicode(text)) return std::string(not_unicode);
  const bool opens = text.starts_with("“") || text.starts_with("‘");
  const bool closes = text.ends_with("”") || text.ends_with("’");
  if (quoting == Quoting::plain && opens && closes) {
    return "curly quotes are not quotes to YAML; use straight ones, \" or ', in their place or "
           "around them";
  }
  return std::nullopt;
}

std::optional<std::string> lookalike_problem(std::string_view text) {
  for (const Hint& hint : lookalikes) {
    if (contains(text, hint.sign)) return std::string(hint.problem);
  }
  return std::nullopt;
}

std::optional<std::string_view> closest_name(std::string_view typed,
                                             std::span<const std::string_view> names) {
  if (typed.size() > 64) return std::nullopt;
  std::optional<std::string_view> closest;
  std::size_t least = (typed.size() + 2) / 3 + 1;
  for (const std::string_view name : names) {
    if (const std::size_t distance = edit_distance(typed, name); distance < least) {
      least = distance;
      closest = name;
    }
  }
  return closest;
}

}  // namespace sluice::detail::yaml
