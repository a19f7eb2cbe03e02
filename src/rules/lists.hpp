#pragma once

#include <optional>
#include <vector>

#include <sluice/policy.hpp>

#include "key/value_list.hpp"

namespace sluice::detail {

/// A policy's `deny`, `allow` and `exempt`, compiled. Each is unset if the policy has none.
struct Lists {
  /// Throws `ConfigError` whose `where` is such as "deny[2]".
  Lists(const Policy& policy, int phone_country);

  [[nodiscard]] bool empty() const { return !deny && !allow && !exempt; }
  /// The fields that they read, besides the address.
  [[nodiscard]] std::vector<KeyExpression> keys() const;
  [[nodiscard]] bool has_addresses() const;
  /// Whether the client's address alone is enough to refuse it.
  [[nodiscard]] bool refuses_address(KeyReader& reader) const {
    return (deny && deny->contains_address(reader)) ||
           (allow && !allow_has_values && !allow->contains_address(reader));
  }

  std::optional<ValueList> deny;
  std::optional<ValueList> allow;
  std::optional<ValueList> exempt;
  bool allow_has_values = false;
};

}  // namespace sluice::detail
