#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "kernel/pace.hpp"

// A bucket that warms up. Cold, a permit takes three times as long to come back. Time spent
// refilling warms the bucket, and time spent full cools it.
namespace sluice::detail {

struct WarmState : PaceState {
  /// As it will be at `full_at`. The bucket is warm from `warm_up` on.
  Micros warmth = 0;
};

struct WarmRule : PaceRule {
  using State = WarmState;

  bool operator==(const WarmRule&) const = default;

  Micros warm_up;
};

/// The surcharge delays later calls and not this one, so the reading leaves it out.
inline Reading spend(const WarmRule& rule, WarmState& state, std::int64_t cost, Micros now) {
  const Micros ahead = state.full_at - now;
  const Micros warmth = std::clamp<Micros>(state.warmth - std::abs(ahead), 0, rule.warm_up);
  const Micros price = rule.price(cost).whole;
  // In doubles, and in this order, as Lua does it.
  const auto surcharge = static_cast<Micros>(2 * static_cast<double>(price) *
                                             static_cast<double>(rule.warm_up - warmth) /
                                             static_cast<double>(rule.warm_up));
  const Reading reading = spend(static_cast<const PaceRule&>(rule), state, cost, now);
  state.full_at += surcharge;
  state.warmth = warmth + state.full_at - now;
  return reading;
}

inline Micros lapses_at(const WarmState& state, Micros /*per*/) {
  return state.full_at + 1 + state.warmth;
}

inline WarmState summary(const WarmState& state) { return state; }

}  // namespace sluice::detail
