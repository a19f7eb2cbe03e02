#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "guard/plan.hpp"
#include "key/reader.hpp"
#include "store/group.hpp"

namespace sluice::detail {

/// A policy that applies to a call.
struct Applied {
  const Plan* plan = nullptr;
  MatchedPattern pattern{};
  /// In place of its lock's `wait`.
  std::optional<Duration> lock_wait{};
};

/// In the order in which they refuse.
enum class Role { nonce, delivery, idempotent, lock, place };

/// How long a claim on work outlives a node that has stopped renewing it, besides any `window`.
inline constexpr Micros work_lease = 30'000'000;

inline Owner next_owner() {
  static std::atomic<Owner> last = 0;
  return ++last;
}

/// All that one call asks for, and what each part of it is for. It borrows the plans.
struct Order {
  struct ChargeSource {
    const Plan* plan;
    const PlannedLimit* limit;
    /// Null for the limit's ban, which follows the limit's own charge.
    const Meters* meters;
  };
  struct ClaimSource {
    const Plan* plan;
    Role role;
    /// For a lock or a place, how long to wait. For work, how long it stays claimed once it has
    /// ended.
    Micros span;
  };
  struct GateRequest {
    const Plan* plan;
    std::string key;
    /// Set once the call is through: as `Gate::enter` gave it, and when.
    std::int64_t in_flight = 0;
    Micros entered_at = 0;
  };

  Group group;
  /// One for each of the group's.
  boost::container::small_vector<ChargeSource, 4> charges;
  boost::container::small_vector<ClaimSource, 1> claims;
  /// For each policy with a cap on calls or on CPU load.
  std::vector<GateRequest> gates;
  /// Whether any of its plans `is_elaborate`.
  bool is_elaborate = false;
  /// False if the request matched only by a spelling that may have reached another handler, whose
  /// success says nothing of this one's.
  bool may_clear = true;
  /// If it has waited for a claim, the longest that such a call may.
  Micros longest_wait = 0;
  /// The date by which the store must have taken its nonces, until it has answered.
  Duration fresh_until = Duration::max();
};

}  // namespace sluice::detail
