#pragma once

#include <chrono>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Rounds up, so that no wait is cut short.
constexpr Micros in_micros(Duration duration) {
  return duration.count() / 1000 + (duration.count() % 1000 > 0 ? 1 : 0);
}

/// `Duration::max()` for what is longer.
constexpr Duration as_duration(Micros time) {
  return time > Duration::max().count() / 1000 ? Duration::max() : std::chrono::microseconds(time);
}

}  // namespace sluice::detail
