#pragma once

#include <algorithm>
#include <cstdint>

#include "kernel/cells.hpp"
#include "kernel/reading.hpp"

// The fixed window, the sliding window and the log, which differ only in when an admission joins
// the newest cell.
namespace sluice::detail {

struct WindowRule {
  using State = Cells;

  /// The `width` of a fixed window: one cell, which keeps the time of its first admission.
  static constexpr Micros fixed = 0;

  [[nodiscard]] std::int64_t most() const { return count; }

  bool operator==(const WindowRule&) const = default;

  std::int64_t count;
  Micros per;
  /// Admissions in one aligned step of this length share a cell, which takes the time of the last
  /// of them. So no permit comes back early, and none a whole step late. 1 is an exact log.
  Micros width;
  /// How far ahead a call that does not fit now may be counted, and then wait.
  Micros max_wait = 0;
};

/// A ban is a newest cell, at the ban's end, which brings the total to what no count reaches.
inline bool has_ban(const Cells& cells) { return cells.total() == UINT32_MAX; }

inline bool is_banned(const Cells& cells, Micros now) {
  return has_ban(cells) && now < cells.newest().at;
}

[[gnu::noinline]] inline void lift_ban(Cells& cells) { cells.reduce(cells.size() - 1, UINT32_MAX); }

inline void ban_until(Cells& cells, Micros until) {
  if (has_ban(cells)) lift_ban(cells);
  cells.push({until, static_cast<std::uint32_t>(UINT32_MAX - cells.total())});
}

/// Not while a ban is in force.
inline void drop_lapsed(const WindowRule& rule, Cells& cells, Micros now) {
  if (has_ban(cells)) [[unlikely]] {
    lift_ban(cells);
  }
  const Micros horizon = now - rule.per;
  if (cells.newest().at <= horizon) return cells.clear();
  while (cells.oldest().at <= horizon && !cells.empty()) cells.pop_oldest();
}

inline Reading look(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros now) {
  if (is_banned(cells, now)) [[unlikely]] {
    return banned_for(cells.newest().at - now);
  }
  drop_lapsed(rule, cells, now);
  if (cells.empty()) return {true, 0, 0};
  const std::int64_t excess = cells.total() + cost - rule.count;
  if (excess <= 0) return {true, cells.oldest().at + rule.per - now, cells.total()};
  Cell last = cells.oldest();
  std::uint32_t index = 0;
  for (std::int64_t freed = last.count; freed < excess; freed += last.count) last = cells[++index];
  const Micros time = last.at + rule.per - now;
  return {time <= rule.max_wait, time, cells.total()};
}

[[gnu::noinline]] inline Micros next_turn(const WindowRule& rule, Cells& cells, std::int64_t cost,
                                          Micros now) {
  return now + look(rule, cells, cost, now).time;
}

/// Follows a `look` at the same time. If the reading's amount is over the count, its time is how
/// long the call must wait. `closes_at` is when a window on a calendar that opened now would close.
inline Reading spend(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros now,
                     Micros closes_at = 0) {
  const auto count = static_cast<std::uint32_t>(cost);
  const bool waits = cells.total() + cost > rule.count;
  const Micros at = waits ? next_turn(rule, cells, cost, now) : now;
  const Micros newest = cells.newest().at;
  if (cells.empty()) {
    const Micros opens = closes_at > now ? closes_at - rule.per : now;
    cells.push({opens, count});
  } else if (rule.width == WindowRule::fixed ? newest + rule.per > at : newest >= at) {
    cells.join_newest({newest, count});
  } else if (at - newest < rule.width && newest >= at - at % rule.width) {
    cells.join_newest({at, count});
  } else {
    cells.push({at, count}, rule.count);
  }
  return {true, waits ? at - now : cells.oldest().at + rule.per - now, cells.total()};
}

inline Micros receipt(const WindowRule& rule, const Reading& reading, Micros now) {
  if (reading.amount > rule.count) return now + reading.time;
  return rule.width == WindowRule::fixed ? now + reading.time - rule.per : now;
}

/// Gives `cost` back to the cell that was charged, unless that has lapsed.
inline void refund(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros receipt,
                   Micros now) {
  if (is_banned(cells, now)) return;
  drop_lapsed(rule, cells, now);
  if (cells.empty() || receipt <= now - rule.per) return;
  std::uint32_t index = cells.size() - 1;
  while (index > 0 && cells[index - 1].at >= receipt) --index;
  const Micros moved = cells[index].at - receipt;
  if (moved >= 0 && moved < std::max<Micros>(rule.width, 1)) cells.reduce(index, cost);
}

/// When the other store's permits were spent is unknown, so they count as spent now.
inline void follow(const WindowRule& rule, Cells& cells, const Reading& reading, std::int64_t spent,
                   Micros now) {
  if (is_banned(reading)) return ban_until(cells, now + reading.time);
  drop_lapsed(rule, cells, now);
  const std::int64_t missing =
      std::max(spent, std::min(reading.amount, rule.count) - cells.total());
  if (missing == 0) return;
  while (!cells.empty() && cells.total() + missing > rule.count)
    cells.reduce(0, cells.total() + missing - rule.count);
  const bool opens =
      rule.width == WindowRule::fixed && cells.empty() && reading.amount <= rule.count;
  spend(rule, cells, missing, opens ? now + reading.time - rule.per : now);
}

inline Micros lapses_at(const Cells& cells, Micros per) {
  return cells.empty() ? 0 : cells.newest().at + per;
}

inline Cells summary(const Cells& cells) {
  Cells merged;
  merged.push({cells.newest().at, static_cast<std::uint32_t>(cells.total())});
  return merged;
}

}  // namespace sluice::detail
