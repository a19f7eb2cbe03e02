#pragma once

#include <simdjson.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string_view>

// Strict reading of a call's JSON. Each function throws `BadCall`.
namespace sluice::server::tokens {

/// `what()` names the field, the cause and the remedy.
class BadCall : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value, and where it is in the body.
class JsonField {
 public:
  /// All that is read from it lasts until this thread parses another.
  [[nodiscard]] static JsonField parse(std::string_view body);

  [[nodiscard]] const simdjson::dom::element& value() const { return value_; }
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::int64_t whole(std::int64_t least, std::int64_t most) const;
  /// The place of its text among `words`.
  [[nodiscard]] std::size_t one_of(std::initializer_list<std::string_view> words) const;
  [[nodiscard]] simdjson::dom::object members() const;
  [[nodiscard]] JsonField member(std::string_view name, simdjson::dom::element value) const;
  /// Visits each item of a list, or else the value itself.
  void each(const auto& visit) const {
    if (!value_.is_array()) return visit(*this);
    const simdjson::dom::array items = value_.get_array().value_unsafe();
    for (const simdjson::dom::element item : items) visit(JsonField(item, path_));
  }

  /// `problem` goes on from the field's name, as in "must be a string".
  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  using Path = std::array<std::string_view, 3>;
  JsonField(simdjson::dom::element value, Path path) : value_(value), path_(path) {}

  simdjson::dom::element value_;
  Path path_;
};

/// An object with only `known` members, each at most once. A null member is an absent one.
class JsonObject {
 public:
  JsonObject(const JsonField& field, std::initializer_list<std::string_view> known);

  [[nodiscard]] std::optional<JsonField> find(std::string_view name) const;
  [[nodiscard]] JsonField need(std::string_view name) const;
  /// Empty if it is absent.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  /// Refuses any of `others` beside `name`.
  void exclude(std::string_view name, std::initializer_list<std::string_view> others) const;

 private:
  JsonField field_;
  simdjson::dom::object members_;
};

}  // namespace sluice::server::tokens
