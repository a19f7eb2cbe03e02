#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Ties the processor's cycle counter to `steady_clock` for the next millisecond. Each thread has
/// its own, so reading the time shares nothing, and an error in the rate cannot add up.
struct CycleAnchor {
  std::uint64_t cycles;
  /// Zero until the rate is known, and for ever where the counter cannot be trusted.
  std::uint64_t valid_cycles;
  Micros time;
  /// In 2^-32 of a microsecond.
  std::uint64_t fraction;
  std::uint64_t per_cycle;
};

extern constinit thread_local CycleAnchor cycle_anchor;

/// Reads `steady_clock`, and renews this thread's anchor.
Micros anchor_system_time();

/// `steady_clock` to about a microsecond, at less than half its cost.
inline Micros system_time() {
#ifdef __x86_64__
  const CycleAnchor& anchor = cycle_anchor;
  const std::uint64_t elapsed = __builtin_ia32_rdtsc() - anchor.cycles;
  if (elapsed < anchor.valid_cycles) [[likely]] {
    return anchor.time + static_cast<Micros>((anchor.fraction + elapsed * anchor.per_cycle) >> 32);
  }
#endif
  return anchor_system_time();
}

/// The user's clock if there is one, or else the system's.
class SteadyTime {
 public:
  explicit SteadyTime(std::shared_ptr<const Clock> clock) : clock_(std::move(clock)) {}

  [[nodiscard]] Micros now() const { return origin_ + read(); }
  /// Carries on from `time`. Only before it is shared.
  void set(Micros time) { origin_ = time - read(); }

 private:
  [[nodiscard]] Micros read() const {
    if (!clock_) [[likely]] {
      return system_time();
    }
    return read_given();
  }
  [[nodiscard, gnu::noinline]] Micros read_given() const {
    return std::chrono::duration_cast<std::chrono::microseconds>(clock_->steady()).count();
  }

  std::shared_ptr<const Clock> clock_;
  Micros origin_ = 0;
};

}  // namespace sluice::detail
