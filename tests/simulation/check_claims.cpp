#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "simulation/checks.hpp"

namespace sluice::simulation {
namespace {

/// How far nodes' dates may differ, counting any jump of the store's clock.
constexpr Micros tolerated_skew = 5 * second;
/// How long an idempotency claim outlasts its `window` without a renewal.
constexpr Micros unrenewed_life = 30 * second;

/// Each of these takes two admitted requests, of which `earlier` was answered no later.
bool passes_twice(const Request& earlier, const Request& later) {
  const auto is_within_skew = [](const Request& taker, const Request& replay) {
    const Micros jumps =
        (replay.answered.fastest - replay.answered.real) - (taker.asked.fastest - taker.asked.real);
    return taker.skew_asked - std::min(replay.skew_asked, replay.skew_answered) + jumps <
           tolerated_skew;
  };
  return earlier.question.nonce == later.question.nonce && is_within_skew(earlier, later) &&
         is_within_skew(later, earlier);
}

bool runs_twice(const History& history, const Idempotent& rule, const Request& earlier,
                const Request& later) {
  if (earlier.question.order != later.question.order) return false;
  const Micros window = to_micros(rule.window);
  const bool is_released = earlier.outcome == Outcome::not_started ||
                           (earlier.outcome == Outcome::failure && !rule.keep_on_failure);
  Micros guarded_until =
      earlier.outcome ? earlier.ended.fastest + (is_released ? 0 : window) : never;
  // Half of its life leaves time for a renewal to be due, to fail and to be tried again.
  const Micros from = std::min(earlier.asked.real, later.asked.real);
  const Micros until = later.answered.real;
  const Micros out_of_touch = history.time_in(Fault::pause, earlier.node, from, until) +
                              history.time_in(Fault::outage, earlier.node, from, until) +
                              (later.answered.fastest - until) -
                              (earlier.asked.fastest - earlier.asked.real);
  if (!earlier.outcome || out_of_touch >= unrenewed_life / 2)
    guarded_until = std::min(guarded_until, earlier.asked.fastest + window + unrenewed_life);
  // The claim of `later` may have been the first, and have lapsed before it heard so.
  return later.answered.fastest < guarded_until &&
         later.answered.fastest - later.asked.fastest < window + unrenewed_life;
}

bool believes(const Request& request) { return request.believed_until > request.answered.real; }

bool holds_together(const Request& earlier, const Request& later) {
  return believes(later) && later.answered.real < earlier.believed_until &&
         later.answered.fastest - later.answered.real ==
             std::min(earlier.asked.fastest - earlier.asked.real,
                      later.asked.fastest - later.asked.real);
}

bool fence_fails_to_rise(const Request& earlier, const Request& later) {
  return later.fence == earlier.fence ||
         (later.fence < earlier.fence && earlier.answered.real < later.asked.real);
}

}  // namespace

Verdict check_claims(const History& history) {
  const Policy& policy = history.scenario.versions[0].policies.at("main");
  Verdict verdict;
  if (!policy.signature && !policy.idempotent && !policy.lock) return verdict;
  std::vector<const Request*> admitted;
  int newest_nonce = none;
  for (const Request& request : history.requests) {
    if (request.question.is_flood) continue;
    if (request.is_admitted()) admitted.push_back(&request);
    const bool is_replay = policy.signature && request.question.nonce <= newest_nonce;
    newest_nonce = std::max(newest_nonce, request.question.nonce);
    verdict.cases += is_replay || request.status == 409 || request.fence != 0;
  }
  std::ranges::sort(admitted, {}, &Request::turn);
  for (auto next = admitted.begin(); next != admitted.end(); ++next) {
    for (auto before = admitted.begin(); before != next; ++before) {
      const Request& earlier = **before;
      const Request& later = **next;
      const bool share_lock =
          earlier.fence != 0 && earlier.question.account == later.question.account;
      const char* fault = nullptr;
      if (policy.signature && passes_twice(earlier, later)) fault = "passed with one nonce";
      if (policy.idempotent && runs_twice(history, *policy.idempotent, earlier, later))
        fault = "ran under one idempotency key";
      if (share_lock && fence_fails_to_rise(earlier, later)) fault = "got fences that do not rise";
      if (share_lock && holds_together(earlier, later)) fault = "held one lock together";
      if (fault == nullptr) continue;
      const Request* all = history.requests.data();
      verdict.blame(fmt::format("r{} and r{} {}", &earlier - all, &later - all, fault),
                    std::min(earlier.asked.real, later.asked.real), later.answered.real);
      return verdict;
    }
  }
  return verdict;
}

}  // namespace sluice::simulation
