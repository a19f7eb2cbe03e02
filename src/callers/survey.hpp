#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <sluice/callers.hpp>

#include "guard/ruleset.hpp"

namespace sluice::detail {

/// Where in the store a caller may have left a trace, worked out without I/O. Borrows the rules.
struct Survey {
  struct Count {
    CallerLimit shown;
    const PlannedLimit* limit = nullptr;
    /// Null if it is incomplete.
    const Meters* meters = nullptr;
    std::string shard{};
  };
  struct Hold {
    CallerClaim shown;
    /// Null if it is incomplete.
    const ClaimSpace* space = nullptr;
    /// Whether its key is everybody's.
    bool is_shared = false;
  };

  std::vector<Count> counts;
  std::vector<CallerList> lists;
  std::vector<Hold> holds;
};

/// `refused` is where to look for related keys. Throws `ConfigError`.
[[nodiscard]] Survey survey(const Ruleset& rules, const CallerQuery& query,
                            std::span<const RefusedCaller> refused);

}  // namespace sluice::detail
