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

  void prefetch_slot(std::uint64_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }
  /// Best some time after `prefetch_slot`.
  void prefetch_value(std::uint64_t hash) const {
    const Value* value = slots_[probe(hash)].value;
    if (value == nullptr) return;
    __builtin_prefetch(value, 1);
    __builtin_prefetch(reinterpret_cast<const char*>(value + 1) - 1, 1);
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
