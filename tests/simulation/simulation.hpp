#pragma once

#include <cstdint>
#include <string>

#include "simulation/checks.hpp"
#include "simulation/history.hpp"
#include "simulation/network.hpp"

// Real engines, callers and faults on one thread and one manual clock. The seed decides everything.
namespace sluice::simulation {

[[nodiscard]] History simulate(std::uint64_t seed, const Sabotage& sabotage = {},
                               bool narrates = false);

/// The rules of a narrated run, and its events between two true times.
[[nodiscard]] std::string retell(const History& history, Micros from = 0, Micros until = never);

/// What was broken, the events that show it, and the command that replays them.
[[nodiscard]] std::string report(std::uint64_t seed, const Promise& promise,
                                 const Violation& violation, const Sabotage& sabotage = {});

}  // namespace sluice::simulation
