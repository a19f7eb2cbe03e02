#include "guard/plan.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rules/identity.hpp"
#include "text/duration.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view default_message = "Too many requests; try again later.";

PlannedLimit plan_limit(const std::string& policy, const Limit& limit, Store& store) {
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
      .meter = store.meter({policy, limit_identity(limit), make_rule(limit)}),
  };
}

bool read_alike(const PlannedLimit& a, const PlannedLimit& b) {
  return a.key.text() == b.key.text() && a.on_missing == b.on_missing;
}

}  // namespace

Plan::Plan(std::string_view policy_name, const Policy& policy,
           std::shared_ptr<const Context> shared)
    : context(std::move(shared)), name(policy_name) {
  for (const Limit& limit : policy.limits) {
    PlannedLimit planned = plan_limit(name, limit, *context->store);
    needs_body |= planned.key.needs_body();
    const auto alike = std::find_if(limits.rbegin(), limits.rend(), [&](const PlannedLimit& other) {
      return read_alike(other, planned);
    });
    planned.repeats_key = alike != limits.rend();
    limits.insert(planned.repeats_key ? alike.base() : limits.end(), std::move(planned));
  }
}

}  // namespace sluice::detail
