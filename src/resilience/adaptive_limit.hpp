#pragma once

#include <cstdint>
#include <optional>

#include "kernel/reading.hpp"
#include "resilience/latency_sample.hpp"

namespace sluice::detail {

/// A concurrency limit that follows latency. Not thread-safe.
///
/// While calls are as fast as the baseline, it stays at twice the most that were in flight. Once it
/// is full and calls are slower, it holds their mean at 1.5 times the baseline. Slow calls may mean
/// a queue or slower work, and only an experiment tells which: so the baseline rises only by a
/// probe, which halves the concurrency until that costs throughput.
class AdaptiveLimit {
 public:
  /// Starts at 20, or as near as `min` and `max` allow; 1 <= `min` <= `max`.
  AdaptiveLimit(std::int64_t min, std::int64_t max);

  [[nodiscard]] std::int64_t limit() const;

  /// Takes in a call that ended at `now`. `in_flight` is how many calls were in flight **when it
  /// was admitted**, itself included, and `latency` runs from then. `dropped` means that it timed
  /// out or failed. Calls that never reached the upstream, or were cancelled, are not recorded.
  void record(Micros now, Micros latency, std::int64_t in_flight, bool dropped);

 private:
  /// The calls that ended in one stretch of time, which are judged together.
  struct Round {
    Micros start = 0;
    LatencySample calls{};
    /// Calls that took the last place.
    double at_limit = 0;
    double dropped = 0;
    double dropped_in_flight = 0;
    /// Of dropped calls, to be added to the next success: latency is time spent for each success.
    double wasted = 0;
  };

  struct Probe {
    Micros start = 0;
    double limit_before = 0;
    /// The round that led to it, and the latest since.
    LatencySample loaded{};
    LatencySample last{};
    double throughput = 0;
    /// The baseline came from a probe, so finding it again is enough.
    bool is_check = false;
  };

  void grow(double latency, double in_flight);
  [[nodiscard]] bool is_round_over(Micros now) const;
  /// The standard error of the ratio of their means.
  [[nodiscard]] double error(const LatencySample& calls, const LatencySample& others) const;
  /// By how many standard errors `calls` are slower than the baseline.
  [[nodiscard]] double excess(const LatencySample& calls) const;
  void judge(const Round& round, Micros now);
  void judge_congested(const LatencySample& calls, Micros now);
  void judge_probe(const LatencySample& calls, Micros now);
  /// Leaves out the calls that end while those in flight now are replaced.
  void settle(const LatencySample& calls, Micros now);
  void back_off(Micros now);
  void halve_for_probe(const LatencySample& calls, Micros now);
  [[nodiscard]] bool is_full(double in_flight) const;
  void set_limit(double limit);

  const double min_;
  const double max_;
  double limit_ = 0;
  LatencySample baseline_;
  /// The `spread` and `tail` of recent rounds, since a short one may miss rare slow calls.
  double spread_ = 0;
  double tail_ = 0;
  bool is_first_round_ = true;
  Round round_;
  bool congested_ = false;
  std::optional<Probe> probe_;
  /// The limit that the last probe arrived at, and when to check it.
  double probed_limit_ = 0;
  Micros next_probe_ = 0;
};

}  // namespace sluice::detail
