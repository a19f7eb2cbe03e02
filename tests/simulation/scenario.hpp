#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <sluice/rules.hpp>

#include "kernel/reading.hpp"
#include "simulation/dice.hpp"

namespace sluice::simulation {

using detail::Micros;
using detail::to_micros;

inline constexpr Micros millisecond = 1'000;
inline constexpr Micros second = 1'000'000;
inline constexpr Micros store_timeout = 100 * millisecond;
/// What the partner signs with.
inline constexpr const char* partner_secret = "a-secret-for-the-simulation-only";

/// All that is fixed for one run. Each kind of fault is left out of most, so that the others are
/// not drowned.
struct Scenario {
  /// The policies are `main` on /main, and perhaps `site` on /main/** and `flood` on /flood. A
  /// reload changes to the other version, whose limits have the same names and other counts.
  std::array<Rules, 2> versions;
  /// False for one engine on its own memory store.
  bool is_shared = true;
  int nodes = 1;
  std::size_t max_keys = default_max_keys;
  /// Whether all policies but `flood` together need under a quarter of `max_keys`.
  bool has_room_to_share = false;

  int requests = 0;
  /// How many values each key field takes.
  int callers = 1;
  Micros mean_gap = 0;
  /// Callers act at multiples of this, so that they meet the very ends of windows and leases.
  Micros grid = 1;
  Micros longest_work = 0;
  /// The longest that a sound message takes each way.
  Micros latency = 0;

  /// Percentages of messages and of admitted work.
  int message_faults = 0;
  int unstarted = 0;
  bool has_outages = false;
  bool has_pauses = false;
  bool has_crashes = false;
  bool has_reloads = false;
  bool has_store_steps = false;
  bool has_node_steps = false;
};

[[nodiscard]] Scenario draw_scenario(Dice& dice);
[[nodiscard]] std::string describe(const Scenario& scenario);

[[nodiscard]] inline bool is_bucket(const Limit& limit) {
  return limit.algorithm == Algorithm::token_bucket || limit.algorithm == Algorithm::leaky_bucket;
}

}  // namespace sluice::simulation
