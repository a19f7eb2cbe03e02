#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "store/memory/fingerprint.hpp"

namespace sluice::detail {

/// How many slots or keys upkeep handles before it lets go of a lock.
inline constexpr std::size_t slice_size = 512;

/// How far a pass over a shard has come. It counts in hashes, so it stays right through a resize.
struct Cursor {
  static constexpr std::uint64_t end = std::uint64_t{1} << 32;

  [[nodiscard]] bool is_done() const { return at >= end; }

  std::uint64_t at = 0;
};

/// An open-addressed map from fingerprints to states, which sit side by side so that a lookup
/// costs one cache miss. It is resized and searched a slice at a time, so that no call's work grows
/// with it. Only `prefetch` may be called without the shard's lock.
///
/// After the slots of a small shard comes a byte of each one's key, its tag. Eight tags are
/// compared at once, which finds most keys without a branch that the processor cannot predict. In a
/// table that is larger than the caches they would cost a second miss.
template <class State>
class Shard {
 public:
  Shard() = default;
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  ~Shard() { clear(); }

  void prefetch(Fingerprint key) const {
    // The array may be replaced meanwhile, so this is an address and never a pointer to follow.
    const auto first = reinterpret_cast<std::uintptr_t>(slots_.load(std::memory_order_relaxed));
    const std::size_t capacity = capacity_.load(std::memory_order_relaxed);
    const std::size_t index = home(key, capacity);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    if (has_tags(capacity))
      __builtin_prefetch(reinterpret_cast<const void*>(first + capacity * sizeof(Slot) + index));
    __builtin_prefetch(reinterpret_cast<const void*>(first + index * sizeof(Slot)), 1);
    __builtin_prefetch(reinterpret_cast<const void*>(first + index * sizeof(Slot) + 64), 1);
    // NOLINTEND(performance-no-int-to-ptr)
  }

  [[nodiscard]] State* find(Fingerprint key) {
    if (size_ == 0) return nullptr;
    const std::span<Slot> all = slots();
    if (!has_tags(all.size())) return search(key);
    const std::size_t index = home(key, all.size());
    if (const Tags matches = match_tags(tags_of(all) + index, key); matches != 0) [[likely]] {
      Slot& likeliest = all[index + static_cast<unsigned>(std::countr_zero(matches)) / 8];
      if (likeliest.key == key) [[likely]] {
        return &likeliest.state;
      }
    }
    return search(key);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool has_room_for(std::size_t keys) const { return keys * 5 <= slots().size() * 4; }
  [[nodiscard]] bool is_sparse() const { return size() * 3 + 2 < slots().size(); }
  /// Whether some keys are still in the array from before a `resize`.
  [[nodiscard]] bool is_moving() const { return move_ != nullptr; }

  /// For a key that is absent, in a shard with room for it.
  State& insert(Fingerprint key, State state) {
    if (move_) move_slice();
    ++size_;
    return place(key, std::move(state));
  }

  /// Begins to move into an array that suits `expected` keys, at least as many as there are.
  void resize(std::size_t expected) {
    while (move_) move_slice();
    if (expected == 0) return clear();
    const std::size_t capacity = expected * 7 / 4 + 3;
    auto move = std::make_unique<Move>(Move{slots()});
    // Zeroed pages are mapped only as they are first used.
    const std::size_t tag_bytes = has_tags(capacity) ? capacity + sizeof(Tags) : 0;
    auto* fresh = static_cast<Slot*>(std::calloc(capacity * sizeof(Slot) + tag_bytes, 1));
    if (fresh == nullptr) throw std::bad_alloc();
    move_ = std::move(move);
    use({fresh, capacity});
    move_slice();
  }

  /// While `is_moving`.
  [[gnu::noinline]] void move_slice() {
    const std::size_t end = std::min(move_->next + slice_size, move_->from.size());
    // The keys stay behind, so that a search can still pass over them.
    for (Slot& slot : move_->from.subspan(move_->next, end - move_->next)) {
      if (slot.key != 0) place(slot.key, std::move(slot.state));
    }
    move_->next = end;
    if (end < move_->from.size()) return;
    std::free(move_->from.data());
    move_.reset();
  }

  /// One step of a pass, which shows `keep(key, state)` every key that is there throughout, and
  /// erases those that it rejects. Only a pass that erases may be shown a key twice.
  template <class Keep>
  void filter_slice(Cursor& cursor, Keep keep) {
    if (move_) return move_slice();
    const std::span<Slot> all = slots();
    const std::uint64_t first = cursor.at;
    cursor.at = std::min(first + Cursor::end * slice_size / (all.size() + 1), Cursor::end);
    const std::size_t start = home(first, all.size());
    const std::size_t last = home(cursor.at - 1, all.size());
    for (std::size_t step = start; step < start + all.size();) {
      const std::size_t index = step < all.size() ? step : step - all.size();
      const Fingerprint key = all[index].key;
      if (key == 0 && step >= last) break;
      const std::uint64_t hash = key % Cursor::end;
      if (key == 0 || hash < first || hash >= cursor.at || keep(key, all[index].state)) {
        ++step;
      } else {
        erase(index);
      }
    }
  }

  void clear() {
    if (move_) discard(std::exchange(move_, nullptr)->from);
    discard(slots());
    use({});
    size_ = 0;
  }

 private:
  /// Free if its key is zero. Its state may then never have been constructed.
  struct Slot {
    Fingerprint key = 0;
    State state{};
  };

  struct Move {
    std::span<Slot> from;
    std::size_t next = 0;
  };

  /// Rises with the key's low half, so that a move reads and writes in order.
  static std::size_t home(Fingerprint key, std::size_t capacity) {
    return (key & 0xffff'ffff) * capacity >> 32;
  }

  using Tags = std::uint64_t;

  static bool has_tags(std::size_t capacity) { return capacity <= 1024; }

  /// Never zero, as the padding after the last tag is. A free slot may keep its last key's.
  static std::uint8_t tag_of(Fingerprint key) { return static_cast<std::uint8_t>(key >> 40 | 1); }
  static std::uint8_t* tags_of(std::span<Slot> slots) {
    return reinterpret_cast<std::uint8_t*>(slots.data() + slots.size());
  }

  /// Zero unless one of eight tags is the key's. The lowest bit that is set is in the first such.
  static Tags match_tags(const std::uint8_t* tags, Fingerprint key) {
    static_assert(std::endian::native == std::endian::little);
    constexpr Tags ones = 0x0101'0101'0101'0101;
    Tags differences = 0;
    std::memcpy(&differences, tags, sizeof differences);
    differences ^= ones * tag_of(key);
    return (differences - ones) & ~differences & ones << 7;
  }

  [[gnu::noinline]] State* search(Fingerprint key) {
    Slot* slot = &probe(slots(), key);
    if (slot->key != key && move_) slot = &probe(move_->from, key);
    return slot->key == key ? &slot->state : nullptr;
  }

  State& place(Fingerprint key, State&& state) {
    const std::span<Slot> all = slots();
    Slot* const slot = &probe(all, key);
    if (has_tags(all.size())) tags_of(all)[slot - all.data()] = tag_of(key);
    return (new (slot) Slot{key, std::move(state)})->state;
  }

  /// The key's slot, or the free one where it belongs.
  static Slot& probe(std::span<Slot> slots, Fingerprint key) {
    std::size_t index = home(key, slots.size());
    while (slots[index].key != key && slots[index].key != 0) {
      if (++index == slots.size()) index = 0;
    }
    return slots[index];
  }

  /// Closes the gap with the keys after it that a search would no longer reach.
  void erase(std::size_t gap) {
    const std::span<Slot> all = slots();
    const auto distance = [&](std::size_t from, std::size_t to) {
      return to >= from ? to - from : to + all.size() - from;
    };
    for (std::size_t index = gap;;) {
      if (++index == all.size()) index = 0;
      if (all[index].key == 0) break;
      if (distance(home(all[index].key, all.size()), index) < distance(gap, index)) continue;
      all[gap] = std::move(all[index]);
      if (has_tags(all.size())) tags_of(all)[gap] = tags_of(all)[index];
      gap = index;
    }
    all[gap] = {};
    --size_;
  }

  static void discard(std::span<Slot> slots) {
    for (Slot& slot : slots) {
      if (slot.key != 0) std::destroy_at(&slot);
    }
    std::free(slots.data());
  }

  [[nodiscard]] std::span<Slot> slots() const {
    return {slots_.load(std::memory_order_relaxed), capacity_.load(std::memory_order_relaxed)};
  }

  void use(std::span<Slot> slots) {
    slots_.store(slots.data(), std::memory_order_relaxed);
    capacity_.store(static_cast<std::uint32_t>(slots.size()), std::memory_order_relaxed);
  }

  std::atomic<Slot*> slots_ = nullptr;
  std::atomic<std::uint32_t> capacity_ = 0;
  std::uint32_t size_ = 0;
  std::unique_ptr<Move> move_;
};

}  // namespace sluice::detail
