#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sluice::detail {

/// So many threads at a time have a seat. A thread that ends leaves its seat to the next.
inline constexpr std::size_t seat_count = 128;
inline constexpr std::size_t no_seat = seat_count;

/// `no_seat` until `take_seat` has found one.
extern constinit thread_local std::size_t thread_seat;

/// This thread's seat, or `no_seat` if none was free when it first asked.
std::size_t take_seat();

/// Counters that threads add to without sharing a write: each seat has its own row of them, made at
/// its first use. Threads without a seat share one. Thread-safe.
class Counters {
 public:
  using Cell = std::atomic<std::uint64_t>;

  explicit Counters(std::size_t width) : width_(width) {}
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  void add(std::size_t index, std::uint64_t amount = 1) {
    if (Cell* const row = own_row()) [[likely]] {
      row[index].store(row[index].load(std::memory_order_relaxed) + amount,
                       std::memory_order_relaxed);
    } else {
      add_without_row(index, amount);
    }
  }

  /// The row that only this thread writes, if it has one yet.
  [[nodiscard]] Cell* own_row() const { return rows_[thread_seat].load(std::memory_order_relaxed); }
  [[nodiscard]] std::vector<std::uint64_t> sums() const;

 private:
  static constexpr std::size_t shared_row = no_seat + 1;

  void add_without_row(std::size_t index, std::uint64_t amount);

  /// That of `no_seat` stays null, so that one test finds both kinds of thread without a row.
  std::array<std::atomic<Cell*>, shared_row + 1> rows_{};
  std::size_t width_;
};

}  // namespace sluice::detail
