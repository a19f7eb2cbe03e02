#include "guard/ruleset.hpp"

#include <utility>

namespace sluice::detail {
namespace {

Ruleset::Exits make_exits(std::optional<Upstream> upstream, const std::optional<Refusal>& refusal,
                          const Rules& rules) {
  if (upstream && upstream->url.empty() && rules.upstream) upstream->url = rules.upstream->url;
  if (upstream && upstream->url.empty()) upstream.reset();
  return {std::move(upstream), refusal ? std::optional(Envelope(*refusal)) : std::nullopt};
}

}  // namespace

Ruleset::Ruleset(const Rules& rules, std::shared_ptr<const Context> shared)
    : context(std::move(shared)),
      routes(rules.max_body),
      exits(make_exits(rules.upstream, rules.refusal, rules)),
      replies(rules),
      max_body(rules.max_body) {
  for (const auto& [name, policy] : rules.policies) {
    for (const std::string& pattern : policy.match) routes.add(policies.size(), pattern);
    policies.push_back({std::make_shared<Plan>(name, policy, context),
                        make_exits(policy.upstream, policy.refusal, rules)});
  }
}

}  // namespace sluice::detail
