#include "signature/structured_field.hpp"

#include <algorithm>
#include <utility>

#include "text/header_value.hpp"

namespace sluice::detail::structured {
namespace {

constexpr std::size_t max_in_a_row = 64;
/// The value of a key that stands alone.
constexpr std::string_view implied = "?1";

constexpr bool is_one_of(char c, std::string_view set) { return set.find(c) != set.npos; }
constexpr bool is_small(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_visible(char c) { return c >= ' ' && c <= '~'; }

/// Each step consumes what it reads, and says whether that was well formed.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(trim_blanks(text)) {}

  bool dictionary(Dictionary& out) {
    if (rest_.empty()) return true;
    do {
      Member next;
      rest_ = trim_blanks(rest_);
      if (!new_key(out, next.key) || !member(next)) return false;
      out.push_back(std::move(next));
      rest_ = trim_blanks(rest_);
    } while (take(','));
    return rest_.empty();
  }

 private:
  bool take(char c) {
    const bool found = rest_.starts_with(c);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  std::string_view take_while(bool (*fits)(char)) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, fits));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take_spaces() {
    return !take_while([](char c) { return c == ' '; }).empty();
  }

  template <class Keyed>
  bool new_key(const std::vector<Keyed>& others, std::string_view& key) {
    key = take_while([](char c) { return is_small(c) || is_digit(c) || is_one_of(c, "_-.*"); });
    return !key.empty() && (is_small(key[0]) || key[0] == '*') && others.size() < max_in_a_row &&
           find(others, key) == nullptr;
  }

  bool member(Member& out) {
    if (!take('=')) {
      out.value.text = implied;
    } else if (!(take('(') ? inner_list(out.list.emplace()) : value(out.value))) {
      return false;
    }
    return parameters(out.parameters);
  }

  bool inner_list(std::vector<Item>& out) {
    while (true) {
      const bool spaced = take_spaces();
      if (take(')')) return true;
      if ((!spaced && !out.empty()) || out.size() == max_in_a_row) return false;
      Item& item = out.emplace_back();
      if (!value(item.value) || !parameters(item.parameters)) return false;
    }
  }

  bool parameters(std::vector<Parameter>& out) {
    while (take(';')) {
      take_spaces();
      Parameter next{.value = {implied}};
      if (!new_key(out, next.key) || (take('=') && !value(next.value))) return false;
      out.push_back(next);
    }
    return true;
  }

  bool value(Value& out) {
    const std::string_view start = rest_;
    const bool valid = bare_item();
    out.text = start.substr(0, start.size() - rest_.size());
    return valid;
  }

  bool bare_item() {
    if (take('%') || rest_.starts_with('"')) return string();
    if (take('?')) return take('0') || take('1');
    if (take(':')) {
      take_while([](char c) { return is_letter(c) || is_digit(c) || is_one_of(c, "+/="); });
      return take(':');
    }
    if (!rest_.empty() && (is_letter(rest_[0]) || rest_[0] == '*')) {
      take_while([](char c) { return is_http_token({&c, 1}) || is_one_of(c, ":/"); });
      return true;
    }
    take('@');
    take('-');
    return digits(15) && (!take('.') || digits(3));
  }

  bool digits(std::size_t most) {
    const std::size_t count = take_while(is_digit).size();
    return count >= 1 && count <= most;
  }

  bool string() {
    if (!take('"')) return false;
    do {
      take_while([](char c) { return is_visible(c) && c != '"' && c != '\\'; });
      if (take('"')) return true;
    } while (take('\\') && (take('"') || take('\\')));
    return false;
  }

  std::string_view rest_;
};

void append_parameters(std::string& out, const Item& item) {
  for (const auto& [key, value] : item.parameters) {
    out.append(";").append(key);
    if (value.text != implied) out.append("=").append(value.text);
  }
}

}  // namespace

std::optional<std::string> Value::string() const {
  if (!text.starts_with('"')) return std::nullopt;
  std::string plain;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) plain += text[text[i] == '\\' ? ++i : i];
  return plain;
}

std::optional<std::string> Value::base64() const {
  if (!text.starts_with(':')) return std::nullopt;
  std::string padded(text.substr(1, text.size() - 2));
  padded.append((4 - padded.size() % 4) % 4, '=');
  return padded;
}

std::optional<std::string> joined(std::span<const Field> headers, std::string_view name) {
  std::optional<std::string> value;
  for (const Field& header : headers) {
    if (!equals_ignoring_case(header.name, name)) continue;
    (value ? value->append(", ") : value.emplace()).append(trim_blanks(header.value));
  }
  return value;
}

std::optional<Dictionary> parse_dictionary(std::string_view text) {
  Dictionary members;
  if (!Parser(text).dictionary(members)) return std::nullopt;
  return members;
}

std::string serialize_list(const Member& member) {
  std::string text = "(";
  for (const Item& item : *member.list) {
    if (text.size() > 1) text += ' ';
    text += item.value.text;
    append_parameters(text, item);
  }
  text += ')';
  append_parameters(text, member);
  return text;
}

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

}  // namespace sluice::detail::structured
