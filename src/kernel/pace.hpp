#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "kernel/reading.hpp"

// Both buckets. The whole state is the time at which the bucket will be full again.
namespace sluice::detail {

/// An exact length of time: `whole` microseconds, and `part` in `count` of one more.
struct Span {
  Micros whole = 0;
  std::int64_t part = 0;

  auto operator<=>(const Span&) const = default;
};

constexpr Micros round_up(Span span) { return span.whole + (span.part > 0); }

struct PaceState {
  /// A `part` from this on, which no count reaches, is a ban that ends as many seconds before
  /// `full_at` as it is over.
  static constexpr std::uint32_t ban_part = 4'000'000'000;

  Micros full_at = 0;
  std::uint32_t part = 0;
  /// Names the rule that wrote this, for a store whose rules can change. The kernel ignores it.
  std::uint32_t rule_id = 0;
};

struct PaceRule {
  using State = PaceState;

  PaceRule(std::int64_t permits, Micros period, std::int64_t size, Micros patience = 0)
      : count(permits),
        per(period),
        burst(size),
        step(earn(1)),
        capacity(earn(size)),
        max_wait(patience) {}

  /// The span of `units` in `count` of a microsecond. One permit is `per` units.
  [[nodiscard]] Span span(Wide units) const {
    const auto [whole, part] = divide(units, count);
    return {static_cast<Micros>(whole), part};
  }
  [[nodiscard]] Wide units(Span span) const { return Wide{span.whole} * count + span.part; }
  /// The time in which `permits` are earned.
  [[nodiscard, gnu::noinline, gnu::pure]] Span earn(std::int64_t permits) const {
    return span(Wide{permits} * per);
  }
  [[nodiscard]] Span price(std::int64_t cost) const {
    if (cost == 1) [[likely]] {
      return step;
    }
    return earn(cost);
  }
  [[nodiscard]] std::int64_t most() const { return burst; }

  [[nodiscard]] Span add(Span a, Span b) const {
    const std::int64_t part = a.part + b.part;
    const bool carry = part >= count;
    return {a.whole + b.whole + carry, carry ? part - count : part};
  }

  bool operator==(const PaceRule&) const = default;

  std::int64_t count;
  Micros per;
  std::int64_t burst;
  Span step;
  Span capacity;
  /// How far past empty the bucket may be spent, by calls that then wait.
  Micros max_wait;
};

inline bool has_ban(const PaceState& state) {
  return __builtin_expect(state.part >= PaceState::ban_part, 0) != 0;
}

/// For a state that has a ban.
inline Micros ban_end(const PaceState& state) {
  return state.full_at - (state.part - PaceState::ban_part) * Micros{1'000'000};
}

inline bool is_banned(const PaceState& state, Micros now) {
  return has_ban(state) && now < ban_end(state);
}

/// If the bucket will not be full by `until`, the ban may last up to a second longer.
inline void ban_until(PaceState& state, Micros until) {
  constexpr Micros most_seconds = UINT32_MAX - PaceState::ban_part;
  const Micros full_at = state.full_at + (state.part > 0 && !has_ban(state));
  state.full_at = std::clamp(full_at, until, until + most_seconds * 1'000'000);
  state.part =
      static_cast<std::uint32_t>(PaceState::ban_part + (state.full_at - until) / 1'000'000);
}

/// How long until the bucket is full.
inline Span debt(const PaceState& state, Micros now) {
  return state.full_at < now ? Span{} : Span{state.full_at - now, has_ban(state) ? 0 : state.part};
}

inline void set_debt(PaceState& state, Span debt, Micros now) {
  state.full_at = now + debt.whole;
  state.part = static_cast<std::uint32_t>(debt.part);
}

/// `cost` is from 1 to `rule.most()`, here and in every kernel.
inline Reading look(const PaceRule& rule, const PaceState& state, std::int64_t cost, Micros now) {
  if (is_banned(state, now)) [[unlikely]] {
    return banned_for(ban_end(state) - now);
  }
  const Span owed = debt(state, now);
  const Span after = rule.add(owed, rule.price(cost));
  return {after.whole + (after.part > rule.capacity.part) <= rule.capacity.whole + rule.max_wait,
          owed.whole, owed.part};
}

inline Reading spend(const PaceRule& rule, PaceState& state, std::int64_t cost, Micros now) {
  const Span owed = rule.add(debt(state, now), rule.price(cost));
  set_debt(state, owed, now);
  return {true, owed.whole, owed.part};
}

/// What `refund` needs to know of a spending that gave this reading at `now`.
inline Micros receipt(const PaceRule& /*rule*/, const Reading& reading, Micros now) {
  return now + reading.time;
}

/// Gives `cost` back, less what time has refilled of it already.
inline void refund(const PaceRule& rule, PaceState& state, std::int64_t cost, Micros receipt,
                   Micros now) {
  const Span owed = debt(state, now);
  // A turn with others queued behind it cannot be given out again, or two would go at once.
  const bool has_queue = rule.max_wait > 0 && owed.whole > rule.capacity.whole;
  if (owed == Span{} || is_banned(state, now) || (has_queue && receipt < state.full_at)) return;
  const Span price = rule.price(cost);
  // A receipt has lost its part of a microsecond, which goes back only if the debt shows it: as
  // nothing was spent since, or no permit is partly refilled.
  const bool is_exact = receipt >= state.full_at ||
                        (receipt - now == price.whole && rule.units(owed) % rule.per == 0);
  const Span unfilled = is_exact ? price : Span{std::max<Micros>(receipt - now, 0)};
  const Span back = std::min({price, owed, unfilled});
  set_debt(state, rule.span(rule.units(owed) - rule.units(back)), now);
}

/// Makes the state at least as spent as another store's, which gave this reading for `spent`.
inline void follow(const PaceRule& /*rule*/, PaceState& state, const Reading& reading,
                   std::int64_t /*spent*/, Micros now) {
  if (is_banned(reading)) return ban_until(state, now + reading.time);
  set_debt(state, std::max(debt(state, now), Span{reading.time, reading.amount}), now);
}

inline bool is_faster(const PaceRule& rule, const PaceRule& other) {
  return Wide{rule.per} * other.count < Wide{other.per} * rule.count;
}

/// If a state owes more than a slower bucket holds, how long that lasts at its own rate; else zero.
/// Until then it is not to be converted: that would forget the excess, which a node that still has
/// the old rule would admit again and again.
inline Micros overdraft(const PaceState& state, const PaceRule& from, const PaceRule& to,
                        Micros now) {
  const Span owed = debt(state, now);
  if ((from.count == to.count && from.per == to.per) || is_faster(to, from) ||
      from.units(owed) <= Wide{to.burst} * from.per)
    return 0;
  return owed.whole - from.earn(to.burst).whole + 1;
}

/// Carries the permits spent at one rate over to another; to a slower one, up to an empty bucket.
inline void convert(PaceState& state, const PaceRule& from, const PaceRule& to, Micros now) {
  if (from.count == to.count && from.per == to.per) return;
  const Micros banned_until = is_banned(state, now) ? ban_end(state) : now;
  const Wide spent = from.units(debt(state, now));
  const Wide permits = spent / from.per;
  const Wide fraction = (spent % from.per * to.per + from.per - 1) / from.per;
  const bool is_capped = permits >= to.burst && !is_faster(to, from);
  set_debt(state, is_capped ? to.capacity : to.span(permits * to.per + fraction), now);
  if (banned_until > now) ban_until(state, banned_until);
}

/// From when the state is the same as none.
inline Micros lapses_at(const PaceState& state, Micros /*per*/) {
  return state.full_at + (state.part > 0);
}

/// A state that has spent at least as much, made in constant time.
inline PaceState summary(const PaceState& state) { return state; }

}  // namespace sluice::detail
