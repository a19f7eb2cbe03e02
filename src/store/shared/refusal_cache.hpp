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
  /// Takes note of a group that the remote store has applied or refused. A reading may be as old
  /// as `asked_at`, so it is remembered from then.
  void learn(Group& group, Micros asked_at, Micros now);

 private:
  struct Memory {
    Fingerprint key = 0;
    Micros read_at = 0;
    Micros until = 0;
    Reading reading;
  };
  /// Reading one writes nothing, so that threads under one flood do not contend.
  class alignas(64) Slot {
   public:
    /// Of no key, if it is being written.
    [[nodiscard]] Memory read() const;
    /// `if_known` writes only over the same key's.
    void write(const Memory& memory, bool if_known);

   private:
    SpinLock writing_;
    std::atomic<bool> fits_ = false;
    /// Odd during a write.
    std::atomic<std::uint64_t> version_ = 0;
    std::atomic<Fingerprint> key_ = 0;
    std::atomic<Micros> read_at_ = 0;
    std::atomic<Micros> until_ = 0;
    std::atomic<Micros> time_ = 0;
    std::atomic<std::int64_t> amount_ = 0;
  };

  [[nodiscard]] Fingerprint key_of(const Group& group, const Charge& charge) const;
  [[nodiscard]] Slot& slot_of(Fingerprint key) { return slots_[key % slots_.size()]; }

  Fingerprinter fingerprint_;
  /// Nothing is remembered beyond this, which spares the usual request any look.
  std::atomic<Micros> until_ = 0;
  std::array<Slot, 4096> slots_;
};

}  // namespace sluice::detail
