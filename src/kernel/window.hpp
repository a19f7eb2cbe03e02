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
};

inline void drop_lapsed(const WindowRule& rule, Cells& cells, Micros now) {
  const Micros horizon = now - rule.per;
  if (cells.newest().at <= horizon) return cells.clear();
  while (!cells.empty() && cells[0].at <= horizon) cells.pop_oldest();
}

inline Reading look(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros now) {
  drop_lapsed(rule, cells, now);
  if (cells.empty()) return {true, 0, 0};
  const std::int64_t excess = cells.total() + cost - rule.count;
  std::uint32_t last = 0;
  for (std::int64_t freed = cells[0].count; freed < excess;) freed += cells[++last].count;
  return {excess <= 0, cells[last].at + rule.per - now, cells.total()};
}

/// Follows a `look` at the same time.
inline Reading spend(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros now) {
  const auto count = static_cast<std::uint32_t>(cost);
  const Micros newest = cells.newest().at;
  if (cells.empty()) {
    cells.push({now, count});
  } else if (rule.width == WindowRule::fixed || newest >= now) {
    cells.join_newest({newest, count});
  } else if (now - newest < rule.width && newest >= now - now % rule.width) {
    cells.join_newest({now, count});
  } else {
    cells.push({now, count});
  }
  return {true, cells[0].at + rule.per - now, cells.total()};
}

inline Micros receipt(const WindowRule& /*rule*/, const Reading& /*reading*/, Micros now) {
  return now;
}

/// Gives `cost` back to the cell that was charged, unless that has lapsed.
inline void refund(const WindowRule& rule, Cells& cells, std::int64_t cost, Micros receipt,
                   Micros now) {
  drop_lapsed(rule, cells, now);
  if (cells.empty() || receipt <= now - rule.per) return;
  std::uint32_t index = cells.size() - 1;
  if (rule.width == WindowRule::fixed) {
    if (cells.newest().at <= receipt) cells.reduce(index, cost);
    return;
  }
  while (index > 0 && cells[index - 1].at >= receipt) --index;
  const Micros moved = cells[index].at - receipt;
  if (moved >= 0 && moved < rule.width) cells.reduce(index, cost);
}

/// When the other store's permits were spent is unknown, so they count as spent now.
inline void follow(const WindowRule& rule, Cells& cells, const Reading& reading, std::int64_t spent,
                   Micros now) {
  drop_lapsed(rule, cells, now);
  const std::int64_t missing =
      std::max(spent, std::min(reading.amount, rule.count) - cells.total());
  if (missing == 0) return;
  while (!cells.empty() && cells.total() + missing > rule.count)
    cells.reduce(0, cells.total() + missing - rule.count);
  const bool opens = rule.width == WindowRule::fixed && cells.empty();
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
