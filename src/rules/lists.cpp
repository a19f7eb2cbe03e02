#include "rules/lists.hpp"

#include <sluice/error.hpp>

namespace sluice::detail {

Lists::Lists(const Policy& policy, int phone_country) {
  std::vector<KeyField> spelt;
  for (const Limit& limit : policy.limits) {
    const KeyExpression key(limit.key);
    spelt.insert(spelt.end(), key.fields().begin(), key.fields().end());
  }
  const auto compile = [&](const std::string& field, const std::vector<std::string>& entries) {
    try {
      return ValueList(entries, spelt, phone_country);
    } catch (const ConfigError& error) {
      throw ConfigError(field + error.where(), error.problem());
    }
  };
  if (!policy.deny.empty()) deny = compile("deny", policy.deny);
  if (policy.allow) allow = compile("allow", *policy.allow);
  if (!policy.exempt.empty()) exempt = compile("exempt", policy.exempt);
  allow_has_values = allow && !allow->keys().empty();
}

std::vector<KeyExpression> Lists::keys() const {
  std::vector<KeyExpression> all;
  for (const auto* list : {&deny, &allow, &exempt}) {
    if (!*list) continue;
    for (KeyExpression& key : (*list)->keys()) all.push_back(std::move(key));
  }
  return all;
}

bool Lists::has_addresses() const {
  return (deny && deny->has_addresses()) || (allow && allow->has_addresses()) ||
         (exempt && exempt->has_addresses());
}

}  // namespace sluice::detail
