#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "store/memory/fingerprint.hpp"
#include "store/store.hpp"
#include "thread/spin_lock.hpp"

namespace sluice::detail {

/// Remembers the readings of refused groups for a moment, so that a flood on a spent key stays on
/// this node. Bounded: a reading may push out another. Thread-safe.
class RefusalCache {
 public:
  /// The longest that a change made elsewhere, such as a reset, goes unnoticed.
  static constexpr Micros longest_memory = 250'000;

  /// Refuses the group if what is remembered gives its longest wait. Ignores leased charges.
  [[nodiscard]] bool refuse(Group& group, Micros now);
  /// Takes note of a group that the remote store has applied or refused.
  void learn(Group& group, Micros now);

 private:
  struct Memory {
    Fingerprint key = 0;
    Micros read_at = 0;
    Micros until = 0;
    Reading reading;
  };
  struct alignas(64) Slot {
    SpinLock lock;
    Memory memory;
  };

  [[nodiscard]] Fingerprint key_of(const Group& group, const Charge& charge) const;
  [[nodiscard]] Slot& slot_of(Fingerprint key) { return slots_[key % slots_.size()]; }

  Fingerprinter fingerprint_;
  /// Nothing is remembered beyond this, which spares the usual request any look.
  std::atomic<Micros> until_ = 0;
  std::array<Slot, 4096> slots_;
};

}  // namespace sluice::detail
