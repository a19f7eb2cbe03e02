#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "store/memory/fingerprint.hpp"

namespace sluice::detail {

/// An open-addressed map from fingerprints to states, which sit side by side so that a lookup
/// costs one cache miss. Only `prefetch` may be called without the shard's lock.
template <class State>
class Shard {
 public:
  struct Slot {
    Fingerprint key = 0;
    State state{};
  };

  Shard() = default;
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  ~Shard() { delete[] slots().data(); }

  void prefetch(Fingerprint key) const {
    // The array may be replaced meanwhile, so this is an address and never a pointer to follow.
    const auto first = reinterpret_cast<std::uintptr_t>(slots_.load(std::memory_order_relaxed)) +
                       home(key, capacity_.load(std::memory_order_relaxed)) * sizeof(Slot);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(first), 1);
    __builtin_prefetch(reinterpret_cast<const void*>(first + 64), 1);
    // NOLINTEND(performance-no-int-to-ptr)
  }

  [[nodiscard]] State* find(Fingerprint key) {
    if (size_ == 0) return nullptr;
    Slot& slot = probe(slots(), key);
    return slot.key == key ? &slot.state : nullptr;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Whether `rebuild` must come before the next `insert`.
  [[nodiscard]] bool crowded() const { return (size() + 1) * 5 > slots().size() * 4; }

  State& insert(Fingerprint key, State state) {
    Slot& slot = probe(slots(), key);
    slot = {key, std::move(state)};
    ++size_;
    return slot.state;
  }

  template <class Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots()) {
      if (slot.key != 0) visit(slot.state);
    }
  }

  /// Moves the states that `keep` accepts into an array that suits `expected` keys, at least as
  /// many.
  template <class Keep>
  void rebuild(std::size_t expected, Keep keep) {
    const std::size_t capacity = expected == 0 ? 0 : expected * 7 / 4 + 3;
    const std::span<Slot> fresh(capacity == 0 ? nullptr : new Slot[capacity], capacity);
    size_ = 0;
    for (Slot& slot : slots()) {
      if (slot.key == 0 || !keep(slot.state)) continue;
      probe(fresh, slot.key) = std::move(slot);
      ++size_;
    }
    delete[] slots().data();
    slots_.store(fresh.data(), std::memory_order_relaxed);
    capacity_.store(static_cast<std::uint32_t>(capacity), std::memory_order_relaxed);
  }

 private:
  /// Rises with the key, so that a rebuild reads and writes in order.
  static std::size_t home(Fingerprint key, std::size_t capacity) {
    return (key & 0xffff'ffff) * capacity >> 32;
  }

  /// The key's slot, or the free one where it belongs.
  static Slot& probe(std::span<Slot> slots, Fingerprint key) {
    std::size_t index = home(key, slots.size());
    while (slots[index].key != key && slots[index].key != 0) {
      if (++index == slots.size()) index = 0;
    }
    return slots[index];
  }

  [[nodiscard]] std::span<Slot> slots() const {
    return {slots_.load(std::memory_order_relaxed), capacity_.load(std::memory_order_relaxed)};
  }

  std::atomic<Slot*> slots_ = nullptr;
  std::atomic<std::uint32_t> capacity_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace sluice::detail
