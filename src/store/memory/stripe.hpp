#pragma once

#include <algorithm>
#include <cstddef>

#include "kernel/reading.hpp"
#include "store/memory/fingerprint.hpp"
#include "thread/spin_lock.hpp"

namespace sluice::detail {

/// Every table is cut into this many shards. Part of the state file's format.
inline constexpr std::size_t stripe_count = 256;

constexpr std::size_t stripe_of(Fingerprint key) { return key >> 56; }

/// The lock of the same shard of every table, so that a subject's limits need one lock in all.
class alignas(64) Stripe : public SpinLock {
 public:
  /// The time for the lock's holder. Callers read the clock before they wait for the lock, and one
  /// that was overtaken must not act in the past.
  Micros advance(Micros now) { return latest_ = std::max(latest_, now); }

 private:
  Micros latest_ = 0;
};

}  // namespace sluice::detail
