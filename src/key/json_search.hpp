#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "key/param_name.hpp"

namespace sluice::detail {

struct JsonValue {
  enum class Kind { null, boolean, number, string, container };

  Kind kind = Kind::null;
  /// A string without its escapes, or a number or boolean as written.
  std::string_view text{};
  /// Whether it was reached through an array, without an index.
  bool in_array = false;
};

using NameMatcher = NameMatch (*)(std::string_view given, std::string_view wanted);
/// The value lasts only for the call, which must not start another search.
using JsonVisitor = std::function<void(const JsonValue&)>;

/// Checks all of `json`, and visits each value at the dotted `path`, looking into arrays on the
/// way and at the end. Returns what is wrong, such as "is not valid JSON", or else empty text.
/// Numbers of any size, and half surrogates in other members, are valid.
[[nodiscard]] std::string_view search_json(std::string_view json, std::string_view path,
                                           NameMatcher matcher, const JsonVisitor& visit);

/// The one string or number at exactly `path`, if `json` is valid and has one.
[[nodiscard]] std::optional<std::string> find_json_text(std::string_view json,
                                                        std::string_view path);

}  // namespace sluice::detail
