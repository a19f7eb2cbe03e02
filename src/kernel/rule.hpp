#pragma once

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

/// Not for a ban.
[[nodiscard]] Quota quota(const Rule& rule, const Reading& reading);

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
