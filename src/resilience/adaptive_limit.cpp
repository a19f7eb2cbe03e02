#include "resilience/adaptive_limit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sluice::detail {
namespace {

constexpr double first_limit = 20;
/// Latencies, as multiples of the baseline: up to which the limit grows freely, above which there
/// may be a queue, and at which a queue is held.
constexpr double prompt = 1.1;
constexpr double unqueued = 1.2;
constexpr double target = 1.5;
/// A round wants its mean to within this share, and takes between so many calls for that.
constexpr double precision = 0.06;
constexpr double fewest_calls = 16;
constexpr double most_calls = 600;
/// In standard errors.
constexpr double significant = 3;
/// So few calls in flight are taken to meet no queue, for a first baseline.
constexpr double first_calls = 4;
/// The time between probes, as a multiple of the time that one takes.
constexpr Micros probe_rest = 20;

}  // namespace

AdaptiveLimit::AdaptiveLimit(std::int64_t min, std::int64_t max)
    : min_(static_cast<double>(min)), max_(static_cast<double>(max)) {
  set_limit(first_limit);
}

std::int64_t AdaptiveLimit::limit() const { return std::llround(limit_); }

void AdaptiveLimit::set_limit(double limit) { limit_ = std::clamp(limit, min_, max_); }

bool AdaptiveLimit::is_full(double in_flight) const { return in_flight >= 0.7 * limit_; }

void AdaptiveLimit::record(Micros now, Micros latency, std::int64_t in_flight, bool dropped) {
  if (now < round_.start) return;
  const auto took = static_cast<double>(std::max<Micros>(latency, 1));
  const auto among = static_cast<double>(std::max<std::int64_t>(in_flight, 1));
  if (probe_ && among > limit_) return;
  if (dropped) {
    round_.dropped += 1;
    round_.dropped_in_flight += among;
    round_.wasted += took;
    if (round_.dropped >= fewest_calls && round_.dropped > round_.calls.count()) back_off(now);
    return;
  }

  const bool is_early = is_first_round_ && among <= first_calls;
  if (is_early || baseline_.count() == 0) baseline_.add(took, among);
  round_.calls.add(took + round_.wasted, among);
  round_.wasted = 0;
  if (!congested_) grow(took, among);
  if (in_flight >= limit()) round_.at_limit += 1;
  if (!is_round_over(now)) return;

  const Round round = std::exchange(round_, {.start = now});
  const LatencySample& calls = round.calls;
  is_first_round_ = false;
  spread_ = std::max(calls.spread(), 0.8 * spread_);
  tail_ = std::max(calls.tail(), 0.8 * tail_);
  if (probe_) return judge_probe(calls, now);
  congested_ ? judge_congested(calls, now) : judge(round, now);
}

void AdaptiveLimit::grow(double latency, double in_flight) {
  const double scatter = std::min(2 * std::sqrt(baseline_.spread()), 0.4);
  if (latency > (prompt + scatter) * baseline_.mean()) return;
  // By steps, since a queue shows in latency only a round trip after it has formed.
  set_limit(std::clamp(2 * in_flight, limit_, limit_ + 0.9));
}

bool AdaptiveLimit::is_round_over(Micros now) const {
  const LatencySample& calls = round_.calls;
  if (calls.count() < fewest_calls) return false;
  // Short calls end first, so a round must outlast the long ones.
  const double shortest = calls.mean() + 3 * std::max(tail_, calls.tail());
  if (static_cast<double>(now - round_.start) < shortest) return false;
  const double wanted = std::max(spread_, calls.spread()) / (precision * precision);
  // A probe leaves workers idle, so it makes do with fewer.
  if (calls.count() >= std::min(wanted, most_calls) / (probe_ ? 2.5 : 1)) return true;
  // A long queue need not be measured exactly.
  return !probe_ && is_full(calls.in_flight()) && calls.mean() > 2 * target * baseline_.mean() &&
         excess(calls) > 2 * significant;
}

double AdaptiveLimit::error(const LatencySample& calls, const LatencySample& others) const {
  const double spread = std::max({spread_, calls.spread(), 1e-4});
  return std::sqrt(spread * (1 / calls.count() + 1 / others.count()));
}

double AdaptiveLimit::excess(const LatencySample& calls) const {
  return std::log(calls.mean() / baseline_.mean()) / error(calls, baseline_);
}

void AdaptiveLimit::judge(const Round& round, Micros now) {
  const LatencySample& calls = round.calls;
  const bool full = is_full(calls.in_flight());
  // A small limit is met by chance alone, so it is raised rather than questioned.
  const bool is_small = limit_ < first_limit;
  if (is_small && !full) set_limit(limit_ + 1);
  const bool refuses = full || (!is_small && round.at_limit > 0.004 * calls.count());
  const double errors = excess(calls);
  if (errors < -significant) {
    baseline_ = calls;
  } else if (errors < significant) {
    // It stops learning, or it would follow a queue that grows slowly.
    if (baseline_.count() < most_calls) baseline_.add(calls);
  } else if (calls.mean() > unqueued * baseline_.mean() && refuses) {
    congested_ = true;
    probe_ = {.start = now, .limit_before = limit_, .loaded = calls};
    halve_for_probe(calls, now);
  }
}

void AdaptiveLimit::judge_congested(const LatencySample& calls, Micros now) {
  const double slowdown = calls.mean() / baseline_.mean();
  const bool full = is_full(calls.in_flight());
  if (slowdown <= prompt || calls.in_flight() < limit_ / 2) {
    congested_ = false;
    return;
  }
  // Half a step, as the calls of a round were partly admitted under the limit before.
  const double wanted = limit_ * std::sqrt(target / slowdown);
  const bool drifted = wanted < 0.75 * probed_limit_ || wanted > 1.5 * probed_limit_;
  if (full && (now >= next_probe_ || drifted)) {
    probe_ = {.start = now, .limit_before = limit_, .loaded = calls, .is_check = true};
    halve_for_probe(calls, now);
  } else if (full || wanted > limit_) {
    set_limit(wanted);
  }
}

void AdaptiveLimit::halve_for_probe(const LatencySample& calls, Micros now) {
  probe_->last = calls;
  probe_->throughput = std::max(probe_->throughput, calls.throughput());
  set_limit(std::floor(std::round(std::min(limit_, calls.in_flight())) / 2));
  settle(calls, now);
}

void AdaptiveLimit::settle(const LatencySample& calls, Micros now) {
  round_.start = now + std::llround(2 * (calls.mean() + tail_));
}

void AdaptiveLimit::judge_probe(const LatencySample& calls, Micros now) {
  const bool confirms = probe_->is_check && std::abs(calls.mean() / baseline_.mean() - 1) < 0.15;
  // If half the concurrency did about as much work, it may still have met a queue.
  const double kept = std::max(0.7, 0.9 - 1.5 * error(calls, probe_->last));
  const bool saturated = calls.throughput() > kept * probe_->last.throughput();
  if (!confirms && saturated && limit_ > min_) return halve_for_probe(calls, now);

  baseline_.fade_to(confirms ? calls.count() : 0);
  baseline_.add(calls);
  // Too low a baseline would starve the upstream, so a fall that may be chance is not believed.
  if (!confirms && excess(probe_->last) < significant) baseline_.add(probe_->last);
  congested_ = probe_->loaded.mean() > unqueued * baseline_.mean() && excess(probe_->loaded) > 2;
  set_limit(target * baseline_.mean() * std::max(probe_->throughput, calls.throughput()));
  if (!congested_) set_limit(std::max(limit_, probe_->limit_before));
  probed_limit_ = limit_;
  next_probe_ = now + (confirms ? probe_rest : probe_rest / 2) * (now - probe_->start);
  probe_.reset();
  settle(calls, now);
}

void AdaptiveLimit::back_off(Micros now) {
  const double in_flight = round_.dropped_in_flight / round_.dropped;
  round_ = {.start = now};
  // Calls admitted under a higher limit have been answered for already.
  if (!is_full(in_flight) || in_flight > limit_ + 1) return;
  set_limit(limit_ / 2);
  probe_.reset();
  congested_ = false;
}

}  // namespace sluice::detail
