#include "tokens/json_input.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/format.h>

#include "tokens/catalogue.hpp"

namespace sluice::server::tokens {

JsonField JsonField::parse(std::string_view body) {
  thread_local simdjson::dom::parser parser;
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  if (body.empty()) throw BadCall("The body is empty; send a JSON object.");
  simdjson::dom::element root;
  if (const simdjson::error_code error = parser.parse(body.data(), body.size()).get(root)) {
    throw BadCall(fmt::format("The body is not valid JSON ({}); send a JSON object in UTF-8.",
                              simdjson::error_message(error)));
  }
  return {root, {}};
}

std::string_view JsonField::text() const {
  if (!value_.is_string()) refuse("must be a string");
  return value_.get_string().value_unsafe();
}

std::int64_t JsonField::whole(std::int64_t least, std::int64_t most) const {
  // As a double, since many languages write 1000 as 1000.0. Every bound is exact in one.
  double number = 0;
  if (value_.get(number) != simdjson::SUCCESS || number != std::trunc(number) ||
      number < static_cast<double>(least) || number > static_cast<double>(most))
    refuse(fmt::format("must be a whole number from {} to {}", least, most));
  return static_cast<std::int64_t>(number);
}

std::size_t JsonField::one_of(std::initializer_list<std::string_view> words) const {
  const auto* found = std::ranges::find(words, text());
  if (found == words.end()) refuse(fmt::format("must be one of {}", fmt::join(words, ", ")));
  return found - words.begin();
}

simdjson::dom::object JsonField::members() const {
  if (!value_.is_object()) refuse("must be an object");
  return value_.get_object().value_unsafe();
}

JsonField JsonField::member(std::string_view name, simdjson::dom::element value) const {
  Path path = path_;
  *std::find(path.begin(), path.end() - 1, std::string_view()) = name;
  return {value, path};
}

void JsonField::refuse(std::string_view problem) const {
  const auto* end = std::ranges::find(path_, std::string_view());
  const std::string name = fmt::format("{}", fmt::join(path_.begin(), end, "."));
  throw BadCall(fmt::format("{} {}.", name.empty() ? "The body" : cited(name), problem));
}

JsonObject::JsonObject(const JsonField& field, std::initializer_list<std::string_view> known)
    : field_(field), members_(field.members()) {
  std::uint32_t seen = 0;
  for (const auto& [name, value] : members_) {
    const auto* place = std::ranges::find(known, name);
    if (place == known.end()) {
      field.refuse(fmt::format("has the unknown field {}; its fields are {}", cited(name),
                               fmt::join(known, ", ")));
    }
    const std::uint32_t bit = 1U << (place - known.begin());
    if ((seen & bit) != 0) field.member(name, value).refuse("is given twice; remove one");
    seen |= bit;
  }
}

std::optional<JsonField> JsonObject::find(std::string_view name) const {
  simdjson::dom::element value;
  if (members_.at_key(name).get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return field_.member(name, value);
}

JsonField JsonObject::need(std::string_view name) const {
  const std::optional<JsonField> found = find(name);
  if (!found) field_.refuse(fmt::format("lacks the field \"{}\"; add it", name));
  return *found;
}

std::string_view JsonObject::text(std::string_view name) const {
  const std::optional<JsonField> found = find(name);
  return found ? found->text() : std::string_view();
}

void JsonObject::exclude(std::string_view name,
                         std::initializer_list<std::string_view> others) const {
  if (!find(name)) return;
  for (const std::string_view other : others) {
    if (const std::optional<JsonField> found = find(other))
      found->refuse(fmt::format("cannot be combined with \"{}\"; remove one of them", name));
  }
}

}  // namespace sluice::server::tokens
