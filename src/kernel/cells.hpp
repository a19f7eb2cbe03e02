#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <new>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Permits that lapse together, one period after `at`.
struct [[gnu::packed]] Cell {
  Micros at;
  std::uint32_t count;
};

/// A queue of cells, oldest first. Most keys have one, so the newest is kept inline and only the
/// others cost an allocation.
class Cells {
 public:
  [[nodiscard]] bool empty() const { return total_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return older_size() + !empty(); }
  [[nodiscard]] std::int64_t total() const { return total_; }
  [[nodiscard]] Cell newest() const { return newest_; }
  [[nodiscard]] Cell oldest() const { return older_size() > 0 ? older_->first() : newest_; }
  [[nodiscard]] Cell operator[](std::uint32_t index) const {
    return index < older_size() ? older_->at(index) : newest_;
  }

  /// `expected` is how many cells there will be at most, as far as the caller knows.
  void push(Cell cell, std::int64_t expected = INT64_MAX) {
    if (!empty()) push_older(newest_, expected - 1);
    newest_ = cell;
    total_ += cell.count;
  }

  /// Adds to the newest cell and moves it to `at`.
  void join_newest(Cell cell) {
    newest_ = {cell.at, newest_.count + cell.count};
    total_ += cell.count;
  }

  void pop_oldest() {
    if (older_size() == 0) return clear();
    total_ -= older_->first().count;
    if (++older_->head == older_->capacity) older_->head = 0;
    --older_->size;
  }

  /// Takes up to `count` permits out of a cell, and removes it if none is left.
  void reduce(std::uint32_t index, std::int64_t count) {
    Cell& cell = index < older_size() ? older_->at(index) : newest_;
    const auto taken = static_cast<std::uint32_t>(std::min(count, std::int64_t{cell.count}));
    cell.count -= taken;
    total_ -= taken;
    if (cell.count > 0 || older_size() == 0) return;
    if (index == 0) return pop_oldest();
    if (index == older_size()) newest_ = older_->at(index - 1);
    for (; index + 1 < older_size(); ++index) older_->at(index) = older_->at(index + 1);
    --older_->size;
  }

  void clear() {
    older_.reset();
    total_ = 0;
  }

 private:
  /// Heads an allocation in which `capacity` cells follow.
  struct Ring {
    std::uint32_t capacity;
    std::uint32_t head;
    std::uint32_t size;

    Cell* cells() { return reinterpret_cast<Cell*>(this + 1); }
    Cell& first() { return cells()[head]; }
    Cell& at(std::uint32_t index) {
      return cells()[index < capacity - head ? head + index : index - (capacity - head)];
    }
  };
  struct FreeRing {
    void operator()(Ring* ring) const { ::operator delete(ring); }
  };

  [[nodiscard]] std::uint32_t older_size() const { return older_ ? older_->size : 0; }

  void push_older(Cell cell, std::int64_t expected) {
    if (!older_ || older_->size == older_->capacity) grow(expected);
    older_->at(older_->size++) = cell;
  }

  [[gnu::noinline]] void grow(std::int64_t expected) {
    // As many as fit in 128 bytes of the heap.
    constexpr std::uint32_t first_capacity = 9;
    const std::uint32_t size = older_size();
    std::uint32_t capacity = older_ ? 2 * size : first_capacity;
    if (expected > size && expected < capacity) capacity = static_cast<std::uint32_t>(expected);
    auto* ring =
        new (::operator new(sizeof(Ring) + capacity * sizeof(Cell))) Ring{capacity, 0, size};
    for (std::uint32_t i = 0; i < size; ++i) ring->at(i) = older_->at(i);
    older_.reset(ring);
  }

  Cell newest_{};
  std::uint32_t total_ = 0;
  std::unique_ptr<Ring, FreeRing> older_;
};

}  // namespace sluice::detail
