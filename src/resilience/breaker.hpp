#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include <sluice/outbound.hpp>
#include <sluice/resilience.hpp>

#include "kernel/reading.hpp"
#include "resilience/call_window.hpp"

namespace sluice::detail {

/// Thread-safe. While it is closed and calls succeed, threads write to nothing that they share.
class CircuitBreaker {
 public:
  CircuitBreaker(const Breaker& settings, BreakerListener listener);

  /// A pass if it is closed, which needs no time to tell.
  [[nodiscard]] std::optional<BreakerPass> pass_if_closed() const {
    const std::uint64_t phase = phase_.load(std::memory_order_acquire);
    if (state_of(phase) != BreakerState::closed) return std::nullopt;
    return BreakerPass{.phase = phase};
  }

  struct Entry {
    std::optional<BreakerPass> pass{};
    /// Without a pass, how long until a probe may go.
    Micros retry_after = 0;
  };

  /// Each pass must come back through `record` or `release`.
  [[nodiscard]] Entry enter(Micros now);
  void record(BreakerPass pass, Micros now, Micros latency, bool failed);
  /// For a call that says nothing about the dependency.
  void release(BreakerPass pass);

  [[nodiscard]] BreakerState state() const { return state_of(phase_); }
  /// Whether it is open, and still will be at `time`.
  [[nodiscard]] bool is_open_at(Micros time);
  [[nodiscard]] bool times_calls() const { return settings_.slow_call.has_value(); }

 private:
  struct Probe {
    std::uint64_t number;
    Micros lapses;
  };

  static constexpr std::uint64_t states = 4;
  static BreakerState state_of(std::uint64_t phase) {
    return static_cast<BreakerState>(phase % states);
  }

  // These need the lock.
  Entry take_probe(Micros now);
  void free_probe(BreakerPass pass);
  [[nodiscard]] bool should_open(Micros now);
  void change(BreakerState state, Micros now);
  /// Unlocks first, so that the listener may make calls of its own.
  void announce(std::unique_lock<std::mutex>& lock) const;

  const Breaker settings_;
  const BreakerListener listener_;
  /// The state, and above it a number that rises with each change.
  std::atomic<std::uint64_t> phase_ = 0;
  /// A ratio is reached but `min_calls` is not, so even a success may open it.
  std::atomic<bool> awaits_calls_ = false;
  CallWindow window_;

  std::mutex mutex_;
  Micros open_until_ = 0;
  std::vector<Probe> probes_;
  std::uint64_t probes_begun_ = 0;
  std::int64_t probes_passed_ = 0;
};

}  // namespace sluice::detail
