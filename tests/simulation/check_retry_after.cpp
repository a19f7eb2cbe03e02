#include <algorithm>

#include <fmt/format.h>

#include "simulation/checks.hpp"

namespace sluice::simulation {
namespace {

/// How long a node may answer from a refusal that it remembers.
constexpr Micros remembered_for = 250 * millisecond;

/// Whether `other` may have spent, leased, or begun a ban, between the two times.
bool may_spend(const Limit& limit, const Request& other, Micros from, Micros until) {
  if (other.asked.real > until) return false;
  // Nodes hold permits for up to 1.5 times `sync`, from when their request for them is answered.
  if (limit.sync) return other.landed + to_micros(*limit.sync) * 3 / 2 + store_timeout >= from;
  if (other.status == 0 || other.basis == Basis::failure) return other.landed >= from;
  if (limit.ban && limit.counts == Counts::failures && other.is_admitted())
    return other.landed >= from;
  // A bad signature spends the limits on its address, and a late refusal spends for a moment.
  if (other.is_admitted() || other.status == 401 || other.status == 503)
    return other.answered.real >= from;
  return limit.ban && other.landed >= from;
}

/// Whether anything but the passing of time came between a refusal and its retry.
bool is_disturbed(const History& history, const Request& refused, const Request& retry) {
  const Scenario& scenario = history.scenario;
  const bool is_remembered = scenario.is_shared && refused.basis == Basis::node;
  const Micros from = refused.asked.real - (is_remembered ? remembered_for : 0);
  const Micros until = retry.answered.real;
  if (refused.basis == Basis::failure || retry.basis == Basis::failure || retry.status == 0 ||
      refused.version != retry.version || history.has_store_step(from - remembered_for, until))
    return true;
  const bool shares_counters = scenario.max_keys < default_max_keys;
  // Other rules refill a bucket at their own rate, which a refusal that is remembered has missed.
  const bool is_repeated = scenario.is_shared && retry.basis == Basis::node;
  const Micros same_rules_from = is_repeated ? refused.asked.real - remembered_for : from;
  bool disturbed = false;
  history.for_each_limit([&](const std::string& name, const Policy&, auto versions) {
    const Limit& limit = *versions[0];
    if (disturbed || !refused.falls_under(name)) return;
    const int subject = refused.subject(limit.key);
    disturbed = std::ranges::any_of(history.requests, [&](const Request& other) {
      if (&other == &refused || &other == &retry || !other.falls_under(name)) return false;
      if (!shares_counters && other.subject(limit.key) != subject) return false;
      const bool follows_other_rules = other.version != refused.version &&
                                       other.landed >= same_rules_from && other.asked.real <= until;
      // The node that is asked again may remember a longer wait from before a give-back.
      const bool gave_back = scenario.is_shared && other.outcome == Outcome::not_started &&
                             other.ended.real <= refused.answered.real &&
                             other.landed >= from - remembered_for;
      return follows_other_rules || gave_back || may_spend(limit, other, from, until);
    });
  });
  return disturbed;
}

}  // namespace

Verdict check_retry_after(const History& history) {
  Verdict verdict;
  for (const Request& retry : history.requests) {
    const auto number = &retry - history.requests.data();
    if (retry.status == 429 && retry.retry_after <= 0) {
      verdict.blame(fmt::format("r{} got 429 and no time to wait", number), retry.asked.real,
                    retry.answered.real);
    }
    if (retry.retries == none) continue;
    const Request& refused = history.requests[retry.retries];
    if (is_disturbed(history, refused, retry)) continue;
    ++verdict.cases;
    if (retry.status != 429) continue;
    verdict.blame(fmt::format("r{} waited as long as r{} was told to, and got 429 again", number,
                              retry.retries),
                  refused.asked.real - second, retry.answered.real);
  }
  return verdict;
}

}  // namespace sluice::simulation
