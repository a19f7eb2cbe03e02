#include "key/json_search.hpp"

#include <charconv>
#include <cstring>

#include <simdjson.h>

#include "text/percent.hpp"

// simdjson's DOM parser refuses integers beyond 64 bits and half surrogates, which honest clients
// send. Its on-demand parser checks only what is visited, so this file visits everything.
namespace sluice::detail {
namespace {

namespace json = simdjson::ondemand;
using Kind = JsonValue::Kind;

constexpr int max_depth = 128;
/// A thread keeps its buffers for texts up to this size.
constexpr std::size_t max_kept = 32 * 1024;
constexpr std::string_view invalid = "is not valid JSON";

bool skip_digits(std::string_view& text) {
  const std::size_t size = text.size();
  while (!text.empty() && is_digit(text.front())) text.remove_prefix(1);
  return text.size() != size;
}

bool skip(std::string_view& text, char c) {
  if (text.empty() || to_lower(text.front()) != c) return false;
  text.remove_prefix(1);
  return true;
}

bool is_number(std::string_view text) {
  skip(text, '-');
  if (!skip(text, '0') && !skip_digits(text)) return false;
  if (skip(text, '.') && !skip_digits(text)) return false;
  if (skip(text, 'e')) {
    if (!skip(text, '+')) skip(text, '-');
    if (!skip_digits(text)) return false;
  }
  return text.empty();
}

bool has_valid_escapes(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at + 2)) {
    const std::string_view escape = text.substr(at + 1, 5);
    const bool valid =
        escape.starts_with('u')
            ? std::ranges::count_if(escape, [](char c) { return hex_value(c) >= 0; }) == 4
            : escape.substr(0, 1).find_first_of("\"\\/bfnrt") == 0;
    if (!valid) return false;
  }
  return true;
}

/// What is sought within a value.
struct Goal {
  enum class Is { nothing, member, value };

  Is is = Is::nothing;
  std::string_view path{};
  bool in_array = false;

  [[nodiscard]] Goal after(NameMatch match) const {
    if (match.fit == NameFit::other) return {};
    return {match.fit == NameFit::same ? Is::value : Is::member, match.rest, in_array};
  }
};

class Search {
 public:
  Search(NameMatcher matcher, const JsonVisitor& visit, bool has_escapes)
      : matcher_(matcher), visit_(visit), has_escapes_(has_escapes) {}

  [[nodiscard]] std::string_view fault() const { return fault_; }

  bool walk(json::value value, const Goal& goal, int depth) {
    json::json_type type{};
    if (value.type().get(type)) return false;
    if (type == json::json_type::string) return read_string(value, goal);
    if (type != json::json_type::object && type != json::json_type::array) {
      return read_token(value.raw_json_token(), goal);
    }
    if (depth == max_depth) return fail("is nested more than 128 deep");
    report(goal, Kind::container, {});
    return type == json::json_type::object ? walk_object(value, goal, depth + 1)
                                           : walk_array(value, goal, depth + 1);
  }

 private:
  bool fail(std::string_view fault) {
    fault_ = fault;
    return false;
  }

  void report(const Goal& goal, Kind kind, std::string_view text) const {
    if (goal.is == Goal::Is::value) visit_({kind, text, goal.in_array});
  }

  /// Only for a string without escapes.
  static std::string_view text_in_place(json::raw_json_string string) {
    return {string.raw(), std::strchr(string.raw(), '"')};
  }

  bool read_string(json::value value, const Goal& goal) {
    std::string_view text;
    if (goal.is == Goal::Is::value && has_escapes_) {
      if (value.get_string().get(text)) return false;
    } else {
      json::raw_json_string raw;
      if (value.get_raw_json_string().get(raw)) return false;
      if (goal.is == Goal::Is::value) text = text_in_place(raw);
    }
    report(goal, Kind::string, text);
    return true;
  }

  [[nodiscard]] bool read_token(std::string_view token, const Goal& goal) const {
    while (token.ends_with(' ') || token.ends_with('\n') || token.ends_with('\r') ||
           token.ends_with('\t')) {
      token.remove_suffix(1);
    }
    if (is_number(token)) {
      report(goal, Kind::number, token);
    } else if (token == "true" || token == "false") {
      report(goal, Kind::boolean, token);
    } else if (token == "null") {
      report(goal, Kind::null, {});
    } else {
      return false;
    }
    return true;
  }

  bool walk_object(json::value value, const Goal& goal, int depth) {
    json::object object;
    if (value.get_object().get(object)) return false;
    std::optional<std::string_view> matched;
    for (auto result : object) {
      if (result.error()) return false;
      json::field& member = result.value_unsafe();
      Goal inner;
      if (goal.is == Goal::Is::member) {
        std::string_view name;
        if (!has_escapes_) {
          name = text_in_place(member.key());
        } else if (member.unescaped_key().get(name)) {
          return false;
        }
        inner = goal.after(matcher_(name, goal.path));
        if (inner.is != Goal::Is::nothing) {
          if (matched && equals_ignoring_case(*matched, name)) return fail("gives it twice");
          matched = name;
        }
      }
      if (!walk(member.value(), inner, depth)) return false;
    }
    return true;
  }

  bool walk_array(json::value value, const Goal& goal, int depth) {
    json::array array;
    if (value.get_array().get(array)) return false;
    std::string_view rest = goal.path;
    const std::string_view step = take_until(rest, '.');
    std::size_t wanted = 0;
    const bool indexed =
        !step.empty() && std::from_chars(step.begin(), step.end(), wanted).ptr == step.end();
    const Goal within = indexed ? goal.after({rest.empty() ? NameFit::same : NameFit::parent, rest})
                                : Goal{goal.is, goal.path, true};
    std::size_t index = 0;
    for (auto element : array) {
      if (element.error()) return false;
      const bool passed_over = indexed && index++ != wanted;
      if (!walk(element.value_unsafe(), passed_over ? Goal{} : within, depth)) return false;
    }
    return true;
  }

  NameMatcher matcher_;
  const JsonVisitor& visit_;
  bool has_escapes_;
  std::string_view fault_ = invalid;
};

struct Workspace {
  json::parser parser;
  std::string padded;

  bool run(std::string_view text, std::string_view path, Search& search) {
    // Within brackets, a lone scalar is walked like any other value.
    const std::size_t size = text.size() + 2;
    if (padded.size() < size + simdjson::SIMDJSON_PADDING) {
      padded.resize(size + simdjson::SIMDJSON_PADDING);
    }
    padded[0] = '[';
    text.copy(&padded[1], text.size());
    padded[size - 1] = ']';
    std::memset(&padded[size], ' ', simdjson::SIMDJSON_PADDING);

    json::document document;
    json::array brackets;
    if (parser.iterate(padded.data(), size, padded.size()).get(document) ||
        document.get_array().get(brackets)) {
      return false;
    }
    int values = 0;
    for (auto value : brackets) {
      if (value.error() || ++values > 1 ||
          !search.walk(value.value_unsafe(), {Goal::Is::member, path}, 0)) {
        return false;
      }
    }
    return values == 1 && document.current_location().error() == simdjson::OUT_OF_BOUNDS;
  }
};

}  // namespace

std::string_view search_json(std::string_view json, std::string_view path, NameMatcher matcher,
                             const JsonVisitor& visit) {
  const bool has_escapes = json.find('\\') != json.npos;
  if (has_escapes && !has_valid_escapes(json)) return invalid;
  Search search(matcher, visit, has_escapes);
  thread_local Workspace kept;
  const bool valid =
      json.size() <= max_kept ? kept.run(json, path, search) : Workspace().run(json, path, search);
  return valid ? std::string_view() : search.fault();
}

std::optional<std::string> find_json_text(std::string_view json, std::string_view path) {
  std::optional<std::string> text;
  int count = 0;
  const std::string_view fault =
      search_json(json, path, match_exact_name, [&](const JsonValue& value) {
        ++count;
        if (!value.in_array && (value.kind == Kind::string || value.kind == Kind::number)) {
          text = value.text;
        }
      });
  if (!fault.empty() || count != 1) text.reset();
  return text;
}

}  // namespace sluice::detail
