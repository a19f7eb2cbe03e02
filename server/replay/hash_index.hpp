#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

namespace sluice::replay {

/// Values by a random hash. Each lookup is two cache misses, and unlike the usual maps this lets
/// both be fetched ahead. It grows without moving its values.
template <class Value>
class HashIndex {
 public:
  HashIndex() = default;
  HashIndex(const HashIndex&) = delete;
  HashIndex& operator=(const HashIndex&) = delete;

  void prefetch_slot(std::uint64_t hash) const { prefetch(&slots_[home(hash)]); }
  /// Best some time after `prefetch_slot`.
  void prefetch_value(std::uint64_t hash) const {
    const Value* value = slots_[probe(hash)].value;
    if (value == nullptr) return;
    const auto* bytes = reinterpret_cast<const char*>(value);
    for (std::size_t at = 0; at < sizeof(Value); at += cache_line) prefetch(bytes + at);
    prefetch(bytes + sizeof(Value) - 1);
  }

  Value& operator[](std::uint64_t hash) {
    Slot& slot = slots_[probe(hash)];
    if (slot.value != nullptr) return *slot.value;
    slot = {hash, &values_.emplace_back()};
    if (values_.size() * 4 > slots_.size() * 3) grow();
    return values_.back();
  }

  [[nodiscard]] const std::deque<Value>& values() const { return values_; }

 private:
  struct Slot {
    std::uint64_t hash = 0;
    Value* value = nullptr;
  };

  static constexpr std::size_t cache_line = 64;

  static void prefetch(const void* address) {
    __builtin_prefetch(address);
    // g++ takes a function that only prefetches for one without effect, and removes it.
    asm volatile("");
  }

  [[nodiscard]] std::size_t home(std::uint64_t hash) const { return hash & (slots_.size() - 1); }

  /// The hash's slot, or the free one where it belongs.
  [[nodiscard]] std::size_t probe(std::uint64_t hash) const {
    std::size_t index = home(hash);
    while (slots_[index].value != nullptr && slots_[index].hash != hash) index = home(index + 1);
    return index;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.value != nullptr) slots_[probe(slot.hash)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::deque<Value> values_;
};

}  // namespace sluice::replay
