#pragma once

#include <chrono>
#include <cstdint>

#include <sluice/clock.hpp>

// The kernels are pure integer steps, with time as an argument. Each offers `look`, which says
// whether a cost fits, and `spend`, so that a store can look at every limit before it spends any.
namespace sluice::detail {

/// Microseconds. Every time and sum of times stays under 2^53, where Lua is exact.
using Micros = std::int64_t;

/// Rounds up, so that no wait is cut short.
constexpr Micros to_micros(Duration duration) {
  return duration.count() / 1000 + (duration.count() % 1000 > 0 ? 1 : 0);
}

/// `Duration::max()` for what is longer.
constexpr Duration as_duration(Micros time) {
  return time > Duration::max().count() / 1000 ? Duration::max() : std::chrono::microseconds(time);
}

__extension__ using Wide = __int128;

struct Division {
  Wide quotient;
  std::int64_t remainder;
};

/// By a positive number. One instruction where the dividend allows, and not a library's routine.
constexpr Division divide(Wide dividend, std::int64_t divisor) {
  const auto narrow = static_cast<std::uint64_t>(dividend);
  if (narrow != dividend) [[unlikely]] {
    return {dividend / divisor, static_cast<std::int64_t>(dividend % divisor)};
  }
  const auto by = static_cast<std::uint64_t>(divisor);
  return {narrow / by, static_cast<std::int64_t>(narrow % by)};
}

/// The facts of one decision, from which the quota and the wait are derived.
struct Reading {
  bool fits = false;
  /// Pace: how long until the bucket is full. Window: how long until the cost would fit, or, if it
  /// does, until the oldest cell lapses.
  Micros time = 0;
  /// Pace: the remainder of `time`. Window: the permits in use.
  std::int64_t amount = 0;

  bool operator==(const Reading&) const = default;
};

/// An operator can ban a key in a limit's own state, which costs other keys no lookup. The reading
/// then has this amount, above any count, and its time is what is left of the ban.
inline constexpr std::int64_t banned_amount = std::int64_t{1} << 32;

constexpr Reading banned_for(Micros time) { return {false, time, banned_amount}; }
constexpr bool is_banned(const Reading& reading) { return reading.amount == banned_amount; }

}  // namespace sluice::detail
