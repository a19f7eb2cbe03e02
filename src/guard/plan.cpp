#include "guard/plan.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "rules/identity.hpp"
#include "rules/shard.hpp"
#include "text/duration.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view default_message = "Too many requests; try again later.";

PlannedLimit plan_limit(const std::string& name, const Policy& policy, const Limit& limit,
                        Store& store) {
  KeyExpression key(limit.key);
  const std::string rate = fmt::format("{} per {}", limit.count, format_duration(limit.per));
  std::string label = limit.name.empty() ? fmt::format("{} by {}", rate, key.text()) : limit.name;
  return {
      .key = std::move(key),
      .on_missing = limit.on_missing,
      .repeats_key = false,
      .label = std::move(label),
      .description = limit.name.empty() ? rate : fmt::format("{}: {}", limit.name, rate),
      .message = limit.message.empty() ? std::string(default_message) : limit.message,
      .meter =
          store.meter({.policy = name,
                       .identity = limit_identity(limit),
                       .rule = make_rule(limit),
                       .named = !limit.name.empty(),
                       .on_store_error = policy.on_store_error,
                       .sync = limit.sync.value_or(Duration()) / std::chrono::microseconds(1)}),
  };
}

bool read_alike(const PlannedLimit& a, const PlannedLimit& b) {
  return a.key.text() == b.key.text() && a.on_missing == b.on_missing;
}

}  // namespace

Plan::Plan(std::string_view policy_name, const Policy& policy,
           std::shared_ptr<const Context> shared)
    : context(std::move(shared)), name(policy_name), shard(shard_key(policy)) {
  for (const Limit& limit : policy.limits) {
    PlannedLimit planned = plan_limit(name, policy, limit, *context->store);
    needs_body |= planned.key.needs_body();
    const auto alike = std::find_if(limits.rbegin(), limits.rend(), [&](const PlannedLimit& other) {
      return read_alike(other, planned);
    });
    planned.repeats_key = alike != limits.rend();
    limits.insert(planned.repeats_key ? alike.base() : limits.end(), std::move(planned));
  }
}

}  // namespace sluice::detail
