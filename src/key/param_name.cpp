#include "key/param_name.hpp"

#include <cstdint>
#include <string>

#include "key/unicode.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

/// Removes the first character and returns it without case.
std::int32_t take_caseless(std::string_view& text) { return without_case(take_code_point(text)); }

constexpr bool joins_words(char c) { return c == '_' || c == '-'; }

// PHP reads a space, a dot or a lone bracket as `_`; Spring takes `a['b']` for `a.b`, and `!a` as
// the default of `a`; Express and Rack drop stray brackets.
constexpr bool is_form_punctuation(char c) {
  return joins_words(c) || c == '.' || c == '[' || c == ']' || c == ' ' || c == '\'' || c == '"' ||
         c == '!';
}

struct Leftovers {
  std::string_view given;
  std::string_view wanted;
};

/// Removes the letters that both names start with, and the ignored characters before each.
template <bool (*is_ignored)(char)>
Leftovers without_common_start(std::string_view given, std::string_view wanted) {
  Leftovers left{given, wanted};
  while (true) {
    while (!given.empty() && is_ignored(given.front())) given.remove_prefix(1);
    while (!wanted.empty() && is_ignored(wanted.front())) wanted.remove_prefix(1);
    if (given.empty() || wanted.empty() || take_caseless(given) != take_caseless(wanted)) {
      return left;
    }
    left = {given, wanted};
  }
}

std::string_view without_leading(std::string_view text, bool (*is_ignored)(char)) {
  while (!text.empty() && is_ignored(text.front())) text.remove_prefix(1);
  return text;
}

/// The match when the given name is used up and `rest` is left of the wanted one.
NameMatch match_for_rest(std::string_view rest) {
  if (rest.empty()) return {NameFit::same};
  if (rest.starts_with('.')) return {NameFit::parent, rest.substr(1)};
  return {};
}

NameMatch match_punctuated(std::string_view given, std::string_view wanted) {
  given = given.substr(0, given.find('\0'));  // As PHP does.
  given = without_leading(given, [](char c) { return c == ' ' || c == '['; });
  if (!given.starts_with('.') && given.starts_with('_') != wanted.starts_with('_')) return {};

  const Leftovers left = without_common_start<is_form_punctuation>(given, wanted);
  const NameMatch match = match_for_rest(without_leading(left.wanted, joins_words));
  const auto closes = [](char c) { return is_form_punctuation(c) && c != '[' && c != '.'; };
  const std::string_view tail = without_leading(left.given, closes);
  if (tail.empty()) return match;
  const bool nests = tail.starts_with('[') || tail.starts_with('.');
  return {match.fit == NameFit::same && nests ? NameFit::child : NameFit::other};
}

/// As Express reads `a[b]x[c]y`: as `a[b][c]`.
std::string without_text_between_brackets(std::string_view name) {
  std::string kept;
  bool is_between = false;
  for (const char c : name) {
    is_between = is_between && c != '[';
    if (!is_between) kept += c;
    is_between = is_between || c == ']';
  }
  return kept;
}

[[gnu::noinline]] NameMatch match_joined(std::string_view given, std::string_view wanted) {
  const Leftovers left = without_common_start<joins_words>(given, wanted);
  if (!without_leading(left.given, joins_words).empty()) return {};
  return match_for_rest(without_leading(left.wanted, joins_words));
}

}  // namespace

NameMatch match_member_name(std::string_view given, std::string_view wanted) {
  return given == wanted ? NameMatch{NameFit::same} : match_joined(given, wanted);
}

NameMatch match_form_name(std::string_view given, std::string_view wanted) {
  if (given == wanted) return {NameFit::same};
  // Express drops one from the start of a form.
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  while (given.starts_with(byte_order_mark)) given.remove_prefix(byte_order_mark.size());
  const NameMatch match = match_punctuated(given, wanted);
  if (match.fit != NameFit::other || given.find(']') == std::string_view::npos) return match;
  return match_punctuated(without_text_between_brackets(given), wanted);
}

NameMatch match_exact_name(std::string_view given, std::string_view wanted) {
  return wanted.starts_with(given) ? match_for_rest(wanted.substr(given.size())) : NameMatch{};
}

}  // namespace sluice::detail
