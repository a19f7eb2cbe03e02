#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

// Dictionaries of RFC 9651, as far as signatures need them. Everything borrows from the header.
namespace sluice::detail::structured {

/// A bare item, as written.
struct Value {
  std::string_view text{};

  /// Without its quotes and escapes, if this is a string.
  [[nodiscard]] std::optional<std::string> string() const;
  /// Its Base64, padded, if this is a byte sequence.
  [[nodiscard]] std::optional<std::string> base64() const;
};

struct Parameter {
  std::string_view key{};
  Value value{};
};

struct Item {
  Value value{};
  std::vector<Parameter> parameters{};
};

/// An item, or with `list` an inner list and its parameters.
struct Member : Item {
  std::string_view key{};
  std::optional<std::vector<Item>> list{};
};

using Dictionary = std::vector<Member>;

/// The member or parameter with this key, or null.
template <class Keyed>
[[nodiscard]] const Keyed* find(const std::vector<Keyed>& all, std::string_view key) {
  for (const Keyed& one : all) {
    if (one.key == key) return &one;
  }
  return nullptr;
}

/// Every line of one header, trimmed and joined by ", ". Nothing if there is none.
[[nodiscard]] std::optional<std::string> joined(std::span<const Field> headers,
                                                std::string_view name);

/// Nothing if `text` is malformed, repeats a key, or has over 64 of anything in a row.
[[nodiscard]] std::optional<Dictionary> parse_dictionary(std::string_view text);
/// A member's inner list and parameters, with canonical spacing.
[[nodiscard]] std::string serialize_list(const Member& member);
/// `text` as a string item.
[[nodiscard]] std::string quote(std::string_view text);

}  // namespace sluice::detail::structured
