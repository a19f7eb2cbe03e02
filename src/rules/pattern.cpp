#include "rules/pattern.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "rules/path.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

[[noreturn]] void refuse(std::string problem) { throw ConfigError("", std::move(problem)); }

bool has_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

Methods parse_method(std::string_view word) {
  if (has_any(word, ",|/")) {
    refuse("a pattern has one method; list one for each, as in [GET /login, POST /login]");
  }
  const Methods method = method_named(word);
  if (method == other_method) {
    refuse(
        fmt::format("unknown method '{}'; use one such as GET or POST, or leave it out to match "
                    "every method",
                    word));
  }
  return method;
}

Pattern::Segment parse_segment(std::string_view text) {
  if (text == "*") return {.is_wildcard = true};
  if (text.starts_with('{') && text.ends_with('}')) {
    const std::string_view name = text.substr(1, text.size() - 2);
    const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '-'; };
    if (name.empty() || !std::ranges::all_of(name, fits)) {
      refuse(
          "braces hold only a name of letters, digits, _ and -; write {id} for one segment, or "
          "** for the rest of the path");
    }
    return {.is_wildcard = true, .text = std::string(name)};
  }
  if (has_any(text, "{}*")) {
    refuse(
        "a wildcard must be a whole segment; write /users/{id} for one segment, or /users/** for "
        "the rest of the path");
  }
  if (text.starts_with(':') || text.starts_with('<')) {
    refuse(fmt::format(
        "'{}' would match only itself; write a variable in braces, as in /users/{{id}}", text));
  }
  const std::string literal = segment_value(text);
  if (has_any(text, ";") || has_any(literal, "\\/") || literal.empty() || literal == "." ||
      literal == "..") {
    refuse(
        fmt::format("routers read the segment '{}' in different ways; write the plain path", text));
  }
  return {.text = fold_segment(literal)};
}

void check_path(std::string_view path) {
  if (path.find("://") != std::string_view::npos) {
    refuse("a pattern has no scheme or host; give the path alone, as in POST /login");
  }
  if (!path.starts_with('/')) refuse("the path must begin with /; write it like POST /login");
  if (has_any(path, "?#")) refuse("matching ignores the query; end the pattern before the ? or #");
  const bool has_blank = std::ranges::any_of(path, [](unsigned char c) { return c <= ' '; });
  if (has_blank || path.find(",/") != std::string_view::npos ||
      path.find("，") != std::string_view::npos) {
    refuse("a pattern has one path, without spaces; list several as in [POST /login, POST /token]");
  }
}

}  // namespace

Pattern::Pattern(std::string_view source) {
  std::string_view path = trim_blanks(source);
  if (!path.starts_with('/') && has_any(path, " \t")) {
    const std::string_view word = path.substr(0, path.find_first_of(" \t"));
    methods = parse_method(word);
    text = fmt::format("{} ", method_name(methods));
    path = trim_blanks(path.substr(word.size()));
  }
  check_path(path);

  while (!path.empty()) {
    const std::string_view piece = take_until(path, '/');
    if (piece.empty()) continue;
    if (has_rest) refuse("** must come last; use * or {name} for one segment in the middle");
    if (piece == "**") {
      has_rest = true;
      text += "/**";
      continue;
    }
    if (segments.size() == max_segments) {
      refuse(fmt::format("the path has over {} segments; end it sooner, with /**", max_segments));
    }
    Segment segment = parse_segment(piece);
    if (segment.is_wildcard && !segment.text.empty() && position_of(segment.text)) {
      refuse(fmt::format("{} appears twice; rename one of them", piece));
    }
    text += '/';
    text += segment.is_wildcard ? piece : segment.text;
    segments.push_back(std::move(segment));
  }
  if (segments.empty() && !has_rest) text += '/';
}

std::optional<std::size_t> Pattern::position_of(std::string_view name) const {
  for (std::size_t i = 0; i < segments.size(); ++i) {
    if (segments[i].is_wildcard && segments[i].text == name) return i;
  }
  return std::nullopt;
}

}  // namespace sluice::detail
