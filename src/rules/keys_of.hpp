#pragma once

#include <string>
#include <vector>

#include <sluice/policy.hpp>

#include "key/expression.hpp"
#include "rules/field_check.hpp"
#include "rules/lists.hpp"

namespace sluice::detail {

struct PolicyKey {
  /// Such as "limits[0].key".
  std::string where;
  KeyExpression key;
};

/// Every key that a policy reads. Throws `ConfigError` for one that cannot be parsed.
inline std::vector<PolicyKey> keys_of(const Policy& policy, int phone_country) {
  std::vector<PolicyKey> keys;
  const auto add = [&](const std::string& where, const std::string& text,
                       KeyUse use = KeyUse::limit) {
    keys.push_back({where, within(where, [&] { return KeyExpression(text, use); })});
  };
  for (std::size_t i = 0; i < policy.limits.size(); ++i)
    add(item_of("limits", i) + ".key", policy.limits[i].key);
  if (policy.idempotent) add("idempotent.key", policy.idempotent->key, KeyUse::claim);
  if (policy.lock) add("lock.key", policy.lock->key, KeyUse::claim);
  if (policy.concurrency) add("concurrency.key", policy.concurrency->key);
  const Lists lists(policy, phone_country);
  for (const auto& [where, list] :
       {std::pair("deny", &lists.deny), {"allow", &lists.allow}, {"exempt", &lists.exempt}}) {
    if (!*list) continue;
    if ((*list)->has_addresses()) add(where, "ip");
    for (const KeyExpression& key : (*list)->keys()) add(where, key.text());
  }
  return keys;
}

}  // namespace sluice::detail
