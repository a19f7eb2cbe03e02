#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include <sluice/metrics.hpp>

#include "metrics/counters.hpp"

// What each counter of an engine, a policy and a limit stands for.
namespace sluice::detail {

/// A histogram in a run of counters: one for each bucket, one for the rest, and the sum.
class HistogramCells {
 public:
  /// Its buckets end at 1, 2.5, 5, 10, 25 and so on times `least`. The sum is kept in hundredths of
  /// that.
  constexpr HistogramCells(std::size_t first, Duration least, std::size_t buckets)
      : first_(first), least_(least), buckets_(buckets) {}

  /// The first counter after it.
  [[nodiscard]] constexpr std::size_t end() const { return first_ + buckets_ + 2; }

  void add(Counters& counters, Duration time, std::uint64_t weight = 1) const {
    std::size_t bucket = 0;
    while (bucket < buckets_ && time > bound(bucket)) ++bucket;
    counters.add(first_ + bucket, weight);
    counters.add(end() - 1, weight * static_cast<std::uint64_t>(std::max(time, {}) / unit()));
  }

  [[nodiscard]] Histogram read(std::span<const std::uint64_t> sums) const {
    Histogram histogram;
    for (std::size_t bucket = 0; bucket <= buckets_; ++bucket) {
      histogram.count += sums[first_ + bucket];
      if (bucket < buckets_) histogram.buckets.push_back({bound(bucket), histogram.count});
    }
    histogram.sum_seconds =
        std::chrono::duration<double>(unit() * static_cast<double>(sums[end() - 1])).count();
    return histogram;
  }

 private:
  [[nodiscard]] Duration unit() const { return least_ / 100; }
  [[nodiscard]] Duration bound(std::size_t bucket) const {
    Duration bound = unit() * std::array{100, 250, 500}[bucket % 3];
    for (; bucket >= 3; bucket -= 3) bound *= 10;
    return bound;
  }

  std::size_t first_;
  Duration least_;
  std::size_t buckets_;
};

struct EngineCells {
  enum : std::uint8_t {
    admitted,
    refused,
    unmatched,
    // A thread's own notes on which decisions it times. Their sums mean nothing.
    left_to_skip,
    skipped,
    timed_at,

    log_written,
    log_dropped,
    plain_count
  };

  static constexpr HistogramCells decision_time{plain_count, std::chrono::nanoseconds(100), 22};
  static constexpr HistogramCells round_trip{decision_time.end(), std::chrono::microseconds(100),
                                             13};
  static constexpr std::size_t width = round_trip.end();
};

struct PolicyCells {
  enum : std::uint8_t {
    admitted,
    refused_by_another,
    would_refuse,
    key_missing,
    queued,
    plain_count
  };

  /// Those that a decision can give.
  static constexpr std::array reasons{
      Reason::bad_request, Reason::unauthorized, Reason::forbidden,  Reason::duplicate,
      Reason::too_large,   Reason::unsupported,  Reason::key_reused, Reason::locked,
      Reason::limited,     Reason::unavailable};
  static constexpr std::array triggers{Trigger::limit, Trigger::overload, Trigger::breaker,
                                       Trigger::upstream};

  /// Any other reason counts as the last.
  static constexpr std::size_t refused(Reason reason) {
    return plain_count + (std::find(reasons.begin(), reasons.end() - 1, reason) - reasons.begin());
  }
  static constexpr std::size_t fallback(Trigger trigger) {
    return plain_count + reasons.size() + static_cast<std::size_t>(trigger);
  }

  static constexpr HistogramCells queue_wait{plain_count + reasons.size() + triggers.size(),
                                             std::chrono::milliseconds(1), 15};
  static constexpr std::size_t width = queue_wait.end();
};

struct LimitCells {
  enum Index : std::uint8_t { admitted, refused, would_refuse, key_missing, queued, width };
};

}  // namespace sluice::detail
