#include "key/expression.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/ascii.hpp"
#include "text/header_value.hpp"

namespace sluice::detail {
namespace {

// In the order of `FieldKind`.
constexpr std::array<std::string_view, 11> kind_names{
    "global", "route", "node", "ip", "user", "app", "param", "request", "header", "cookie", "path"};

constexpr bool takes_name(FieldKind kind) {
  return kind == FieldKind::param || kind == FieldKind::header || kind == FieldKind::cookie ||
         kind == FieldKind::path;
}

/// Fields joined by `or`.
using Term = std::vector<KeyField>;

std::string term_text(const Term& term) {
  std::string text;
  for (const KeyField& field : term) text += field.text() + (field.falls_back ? " or " : "");
  return text;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  std::vector<Term> terms() {
    if (peek().empty()) throw ConfigError("", "the key is empty; write one such as \"ip\"");
    std::vector<Term> result{term()};
    while (accept("+")) result.push_back(term());
    if (!peek().empty()) fail("\"{}\" is out of place; join fields with \"+\" or \"or\"", peek());
    return result;
  }

 private:
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> problem, Args&&... args) const {
    throw ConfigError("", fmt::format("in the key \"{}\", {}", whole_,
                                      fmt::format(problem, std::forward<Args>(args)...)));
  }

  /// The next word or punctuation mark; empty at the end.
  std::string_view peek() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_.substr(0, std::max<std::size_t>(rest_.find_first_of(" \t\r\n+(),|&"), 1));
  }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view word() {
    const std::string_view token = peek();
    if (token.empty()) fail("a field is missing at the end");
    if (token == "or" || token.find_first_of("+(),|&") == 0) {
      fail("a field is missing before \"{}\"", token);
    }
    rest_.remove_prefix(token.size());
    return token;
  }

  Term term() {
    Term result{wrapped_field()};
    while (accept("or")) {
      if (result.back().kind != FieldKind::user && result.back().kind != FieldKind::app) {
        fail(
            "only \"user\" or \"app\" may stand before \"or\", as a caller could make up \"{}\" to "
            "get a "
            "fresh quota; write two limits instead",
            result.back().text());
      }
      result.back().falls_back = true;
      result.push_back(wrapped_field());
      if (std::ranges::count(result, result.back().kind, &KeyField::kind) > 1)
        fail("\"{}\" falls back on itself", result.back().text());
    }
    return result;
  }

  KeyField wrapped_field() {
    const std::string_view first = word();
    if (!accept("(")) return field(first);
    if (first != "phone" && first != "exact") {
      fail("\"{}()\" is unknown; use phone() or exact()", first);
    }
    KeyField result = field(word());
    if (!accept(")")) fail("{}() takes one field and a closing \")\"", first);
    if (!takes_name(result.kind) && result.kind != FieldKind::user &&
        result.kind != FieldKind::custom) {
      fail("{}() does not apply to \"{}\"; remove it", first, result.text());
    }
    if (first == "phone") {
      result.spelling = Spelling::phone;
    } else if (folds_by_default(result.kind)) {
      result.spelling = Spelling::exact;
    }
    return result;
  }

  [[nodiscard]] KeyField field(std::string_view text) const {
    std::string_view name = text;
    const std::string_view head = take_until(name, '.');
    const auto* known = std::ranges::find(kind_names, head);
    if (known == kind_names.end()) return custom_field(text);

    KeyField result{.kind = static_cast<FieldKind>(known - kind_names.begin())};
    if (!takes_name(result.kind)) {
      if (head != text) fail("\"{}\" takes no name; write \"{}\" alone", head, head);
      return result;
    }
    if (name.empty()) fail("\"{}\" needs a name, as in \"{}.NAME\"", head, head);
    check_name(result.kind, name);
    result.name = name;
    if (result.kind == FieldKind::param || result.kind == FieldKind::header) {
      result.name = lower_case(result.name);
    }
    return result;
  }

  void check_name(FieldKind kind, std::string_view name) const {
    if (kind == FieldKind::param) {
      if (name.starts_with('.') || name.ends_with('.') || name.find("..") != name.npos ||
          name.find_first_of("[]{}\"'") != name.npos) {
        fail("\"{}\" is not a parameter's name; nest with dots, as in \"param.user.email\"", name);
      }
    } else if (kind != FieldKind::path && !is_http_token(name)) {
      fail("\"{}\" is not the name of a {}", name, kind_name(kind));
    }
  }

  [[nodiscard]] KeyField custom_field(std::string_view text) const {
    const auto is_plain = [](char c) {
      return is_letter(c) || is_digit(c) || c == '_' || c == '-';
    };
    if (!std::ranges::all_of(text, is_plain)) {
      fail(
          "\"{}\" is not a field; use global, route, node, ip, user, app, request, param.NAME, "
          "header.NAME, cookie.NAME or path.NAME",
          text);
    }
    return {.kind = FieldKind::custom, .name = std::string(text)};
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

std::string_view kind_name(FieldKind kind) {
  return kind == FieldKind::custom ? "custom" : kind_names[static_cast<std::size_t>(kind)];
}

std::string KeyField::text() const {
  std::string bare = kind == FieldKind::custom ? name : std::string(kind_name(kind));
  if (takes_name(kind)) bare += "." + name;
  if (spelling == Spelling::usual) return bare;
  return fmt::format("{}({})", spelling == Spelling::phone ? "phone" : "exact", bare);
}

KeyExpression::KeyExpression(std::string_view text, KeyUse use) : use_(use) {
  const std::vector<Term> written = Parser(text).terms();
  std::vector<Term> terms = written;
  std::ranges::sort(terms, {}, term_text);
  if (const auto twice = std::ranges::adjacent_find(terms); twice != terms.end()) {
    throw ConfigError(
        "", fmt::format("the key \"{}\" has \"{}\" twice; remove one", text, term_text(*twice)));
  }
  for (const Term& term : use == KeyUse::limit ? terms : written) {
    text_ += (text_.empty() ? "" : " + ") + term_text(term);
    fields_.insert(fields_.end(), term.begin(), term.end());
  }
}

bool KeyExpression::uses(FieldKind kind) const {
  return std::ranges::find(fields_, kind, &KeyField::kind) != fields_.end();
}

bool KeyExpression::needs_body() const {
  return uses(FieldKind::param) || uses(FieldKind::request);
}

}  // namespace sluice::detail
