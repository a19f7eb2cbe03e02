#include "defer/limit_keys.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "guard/intake.hpp"
#include "guard/ruleset.hpp"
#include "text/sha256.hpp"

namespace sluice::detail {
namespace {

/// A window frees many permits at once, so even a slow limit is tried this often.
constexpr Duration widest_spacing = std::chrono::milliseconds(100);

std::string short_text(Sha256& hash) {
  const Digest digest = hash.finish();
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(16), ""));
}

}  // namespace

LimitKeys::LimitKeys(const Applied& policy, const Call& call) : policy_(policy.plan->name) {
  Findings findings;
  Order order;
  if (read_call({&policy, 1}, call, findings, order) == Intake::needs_user) {
    // The lookup's answer is gone from its cache, so the session stands for the user.
    findings.user.emplace(short_text(Sha256().add(findings.session->headers)));
    order = Order();
    (void)read_call({&policy, 1}, call, findings, order);
  }
  Sha256 all;
  for (std::size_t i = 0; i < order.charges.size(); ++i) {
    const PlannedLimit& limit = *order.charges[i].limit;
    if (limit.given.dry_run || limit.given.counts != Counts::all) continue;
    const std::string_view subject = order.group.view(order.group.charges[i].subject);
    all.add_item(subject);
    const Duration pace = limit.given.per / std::max<std::int64_t>(limit.given.count, 1);
    keys.push_back({short_text(Sha256().add_item(limit.label).add_item(subject)),
                    std::min(pace, widest_spacing), limit.label});
  }
  line = short_text(all);
}

LimitKeys::Key LimitKeys::refusing(const Rejection& rejection) const {
  const auto found = std::ranges::find(keys, rejection.limit, &Key::limit);
  return rejection.policy == policy_ && found != keys.end() ? *found : Key{};
}

std::optional<Applied> deferring_policy(const Route& route, std::string_view name) {
  const auto& self = RouteAccess::of(route);
  // Without its whole body a request cannot be stored.
  if (!self.needs_body()) return std::nullopt;
  std::optional<Applied> found;
  for (const RouteMatch& match : self.matched.matches) {
    const Plan& plan = *self.rules->policies[match.policy].plan;
    if (plan.verifier) return std::nullopt;
    if (!found && plan.policy.defer) found = Applied{&plan, {match.pattern, match.values}};
  }
  return found && found->plan->name == name ? found : std::nullopt;
}

}  // namespace sluice::detail
