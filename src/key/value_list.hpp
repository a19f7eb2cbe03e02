#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "key/address.hpp"
#include "key/expression.hpp"
#include "key/reader.hpp"

namespace sluice::detail {

/// Callers named by address, by range, or as "FIELD=VALUE". Thread-safe.
class ValueList {
 public:
  /// A field written bare is compared as the same field among `spelt` is, so that `param.mobile`
  /// follows `phone(param.mobile)`. Throws `ConfigError` whose `where` is such as "[2]".
  ValueList(std::span<const std::string> entries, std::span<const KeyField> spelt,
            int phone_country);

  /// One for each field that the entries name.
  [[nodiscard]] std::vector<KeyExpression> keys() const;
  [[nodiscard]] bool has_addresses() const { return !addresses_.empty() || !ranges_.empty(); }

  [[nodiscard]] bool contains_address(KeyReader& reader) const;
  /// `found` if a field has a listed value, `skipped` if none has, or why a field cannot be read.
  [[nodiscard]] KeyStatus find_value(KeyReader& reader, const MatchedPattern& pattern) const;

 private:
  struct Values {
    KeyExpression key;
    std::unordered_set<std::string> texts{};
  };

  void add(std::string_view entry, std::span<const KeyField> spelt, int phone_country);

  std::set<std::pair<std::uint64_t, std::uint64_t>> addresses_;
  std::vector<AddressRange> ranges_;
  std::vector<Values> fields_;
};

}  // namespace sluice::detail
