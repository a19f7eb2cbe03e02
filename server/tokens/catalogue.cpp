#include "tokens/catalogue.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "text/printable.hpp"

namespace sluice::server::tokens {
namespace {

std::string_view field_that_awaits_outcome(const Policy& policy) {
  if (policy.idempotent) return "idempotent";
  if (policy.lock) return "lock";
  if (policy.concurrency) return "concurrency";
  if (policy.signature) return "signature";
  const auto counts_all = [](const Limit& limit) { return limit.counts == Counts::all; };
  return std::ranges::all_of(policy.limits, counts_all) ? "" : "counts";
}

}  // namespace

Catalogue::Catalogue(const Engine& engine, const Rules& rules) : unmatched_(engine.route({})) {
  std::size_t carried = rules.max_body;
  for (const auto& [name, policy] : rules.policies) {
    ServedPolicy served{engine.guard(name), field_that_awaits_outcome(policy)};
    for (const Limit& limit : policy.limits) served.dearest = std::max(served.dearest, limit.cost);
    if (policy.idempotent) carried = std::max(carried, policy.idempotent->max_reply);
    if (policy.lock) served.lock = {policy.lock->lease, policy.lock->max_hold};
    if (policy.lock && !policy.match.empty()) {
      const LockTerms others = routed_lock_.value_or(*served.lock);
      routed_lock_ = {std::min(others.lease, served.lock->lease),
                      std::min(others.max_hold, served.lock->max_hold)};
    }
    policies_.emplace(name, std::move(served));
  }
  // Room for escapes or base64, and for headers.
  max_body_ = 2 * carried + (std::size_t{64} << 10);
}

const ServedPolicy* Catalogue::find(std::string_view name) const {
  const auto found = policies_.find(name);
  return found == policies_.end() ? nullptr : &found->second;
}

std::string cited(std::string_view text) {
  constexpr std::size_t longest = 100;
  return fmt::format("\"{}{}\"", detail::printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

}  // namespace sluice::server::tokens
