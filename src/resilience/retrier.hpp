#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/resilience.hpp>

#include "kernel/reading.hpp"
#include "resilience/even_spread.hpp"

namespace sluice::detail {

/// The waits and the budget of one dependency's retries. Thread-safe.
class Retrier {
 public:
  Retrier(const Retry& settings, std::uint64_t seed);

  /// Once for each call. Writes nothing while the budget is full.
  void earn() {
    std::int64_t saved = saved_.load(std::memory_order_relaxed);
    while (saved < most_saved_ &&
           !saved_.compare_exchange_weak(saved, std::min(saved + earning_, most_saved_))) {
    }
  }
  /// Takes one retry from the budget, if it holds one.
  [[nodiscard]] bool spend();

  /// The wait after so many `attempts`, of which the last asked for `retry_after`. Nothing if they
  /// were all, or if that is over the cap.
  [[nodiscard]] std::optional<Micros> wait(std::int64_t attempts, Micros retry_after);

 private:
  const Retry settings_;
  const Micros cap_;
  /// The budget is in millionths of a retry.
  const std::int64_t earning_;
  const std::int64_t most_saved_;
  std::atomic<std::int64_t> saved_;
  EvenSpread jitter_;
};

/// The wait that a `Retry-After` header asks for, at the date `wall`; nothing if it is malformed.
[[nodiscard]] std::optional<Duration> parse_retry_after(std::string_view value, Duration wall);

}  // namespace sluice::detail
