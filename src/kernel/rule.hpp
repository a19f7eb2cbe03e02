#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <variant>

#include <sluice/limit.hpp>

#include "kernel/ban.hpp"
#include "kernel/pace.hpp"
#include "kernel/reading.hpp"
#include "kernel/warm.hpp"
#include "kernel/window.hpp"

// Between the users' terms and the kernels': the same for every store.
namespace sluice::detail {

using Rule = std::variant<PaceRule, WindowRule, WarmRule, BanRule>;

/// Null unless it is a bucket, whether or not one that warms up.
inline const PaceRule* bucket_of(const Rule& rule) {
  const auto* warm = std::get_if<WarmRule>(&rule);
  return warm != nullptr ? warm : std::get_if<PaceRule>(&rule);
}

/// The limit's arithmetic must be valid.
[[nodiscard]] Rule make_rule(const Limit& limit);
[[nodiscard]] Rule make_rule(const Ban& ban);

[[nodiscard]] inline Quota quota_of(const PaceRule& rule, const Reading& reading) {
  using std::chrono::microseconds;
  const microseconds window(round_up(rule.capacity));
  if (is_banned(reading)) return {rule.burst, 0, microseconds(reading.time), window};
  const Wide owed = rule.units({reading.time, reading.amount});
  const auto spent = static_cast<std::int64_t>(
      std::min<Wide>(divide(owed + rule.per - 1, rule.per).quotient, rule.burst));
  const Micros reset = spent == 0 ? 0 : round_up(rule.span(owed - Wide{spent - 1} * rule.per));
  return {rule.burst, rule.burst - spent, microseconds(reset), window};
}

[[nodiscard]] inline Quota quota_of(const WindowRule& rule, const Reading& reading) {
  return {rule.count, std::max<std::int64_t>(rule.count - reading.amount, 0),
          std::chrono::microseconds(reading.time), std::chrono::microseconds(rule.per)};
}

/// Not for a ban.
[[nodiscard]] inline Quota quota(const Rule& rule, const Reading& reading) {
  const PaceRule* pace = bucket_of(rule);
  return pace ? quota_of(*pace, reading) : quota_of(std::get<WindowRule>(rule), reading);
}

/// After a reading that does not fit, how long until `cost` would.
[[nodiscard]] Micros wait(const Rule& rule, const Reading& reading, std::int64_t cost);

/// After a spending, how long the call must wait for its turn.
[[nodiscard]] Micros delay(const Rule& rule, const Reading& reading);

/// The longest that `wait` can be while the rule stays the same.
[[nodiscard]] Micros longest_wait(const Rule& rule, std::int64_t cost);

/// The reading as it would be had `permits` of it not been spent.
[[nodiscard]] Reading without(const Rule& rule, Reading reading, std::int64_t permits);

/// The most that can be spent at once.
[[nodiscard]] inline std::int64_t most(const Rule& rule) {
  return std::visit([](const auto& kind) { return kind.most(); }, rule);
}

}  // namespace sluice::detail
