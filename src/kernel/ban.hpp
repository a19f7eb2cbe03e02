#pragma once

#include <algorithm>
#include <cstdint>

#include "kernel/reading.hpp"

// A ban is charged beside its limit, so that it is shared, remembered and mirrored as a limit is.
// It fits unless it is in force, and spending changes nothing.
namespace sluice::detail {

struct BanState {
  Micros until = 0;
  /// Of the last ban.
  Micros length = 0;
};

struct BanRule {
  using State = BanState;

  [[nodiscard]] static std::int64_t most() { return 1; }

  Micros first;
  double factor;
  Micros longest;
  /// For how long after its end a ban makes the next one longer.
  Micros per;
};

inline Reading look(const BanRule& /*rule*/, const BanState& state, std::int64_t /*cost*/,
                    Micros now) {
  return {now >= state.until, std::max<Micros>(state.until - now, 0), 0};
}

/// Begins a ban, unless one is in force.
inline Reading strike(const BanRule& rule, BanState& state, Micros now) {
  if (now >= state.until) {
    const bool repeats = state.length > 0 && now < state.until + rule.per;
    const double grown = std::min(static_cast<double>(state.length) * rule.factor,
                                  static_cast<double>(rule.longest));
    state.length = repeats ? std::max(static_cast<Micros>(grown), rule.first) : rule.first;
    state.until = now + state.length;
  }
  return look(rule, state, 1, now);
}

inline Micros receipt(const BanRule& /*rule*/, const Reading& /*reading*/, Micros /*now*/) {
  return 0;
}

inline void follow(const BanRule& /*rule*/, BanState& state, const Reading& reading,
                   std::int64_t /*spent*/, Micros now) {
  state.until = std::max(state.until, now + reading.time);
}

inline Micros lapses_at(const BanState& state, Micros per) {
  return state.until == 0 ? 0 : state.until + per;
}

inline BanState summary(const BanState& state) { return state; }

}  // namespace sluice::detail
