#pragma once

#include <cstdint>

#include "kernel/reading.hpp"

// Nonces, idempotency keys and locks: one owner until a time.
namespace sluice::detail {

/// Names one admission in this process; never zero.
using Owner = std::uint64_t;

/// In a release from the memory store, stands for whoever holds the claim.
inline constexpr Owner any_owner = 0;

struct ClaimState {
  Micros expires = 0;
  Owner owner = 0;
};

inline bool is_free(const ClaimState& state, Micros now) { return state.expires <= now; }

inline bool is_held_by(const ClaimState& state, Owner owner, Micros now) {
  return !is_free(state, now) && state.owner == owner;
}

/// Takes or renews it.
inline void hold(ClaimState& state, Owner owner, Micros lifetime, Micros now) {
  state = {now + lifetime, owner};
}

inline Micros lapses_at(const ClaimState& state, Micros /*per*/) { return state.expires; }

}  // namespace sluice::detail
