#include "metrics/counters.hpp"

#include <memory>
#include <new>

namespace sluice::detail {

constinit thread_local std::size_t thread_seat = no_seat;

namespace {

constexpr std::size_t cache_line = 64;

constinit std::array<std::atomic<bool>, seat_count> seat_is_taken{};

/// Holds a seat for as long as its thread lives.
class Sitter {
 public:
  Sitter() {
    for (std::size_t seat = 0; seat < seat_count && thread_seat == no_seat; ++seat) {
      if (!seat_is_taken[seat].exchange(true, std::memory_order_acquire)) thread_seat = seat;
    }
  }
  Sitter(const Sitter&) = delete;
  Sitter& operator=(const Sitter&) = delete;
  ~Sitter() {
    if (thread_seat != no_seat) seat_is_taken[thread_seat].store(false, std::memory_order_release);
    thread_seat = no_seat;
  }
};

/// In whole cache lines of its own.
Counters::Cell* new_row(std::size_t width) {
  const std::size_t lines = (width * sizeof(Counters::Cell) + cache_line - 1) / cache_line;
  auto* const row =
      static_cast<Counters::Cell*>(operator new(lines * cache_line, std::align_val_t(cache_line)));
  std::uninitialized_value_construct_n(row, width);
  return row;
}

void delete_row(Counters::Cell* row) { operator delete(row, std::align_val_t(cache_line)); }

}  // namespace

std::size_t take_seat() {
  // Another object's destructor may still count after the sitter's has run.
  constinit thread_local bool has_asked = false;
  if (!has_asked) {
    has_asked = true;
    thread_local const Sitter sitter;
  }
  return thread_seat;
}

Counters::~Counters() {
  for (const std::atomic<Cell*>& row : rows_) delete_row(row);
}

void Counters::add_without_row(std::size_t index, std::uint64_t amount) {
  const std::size_t seat = take_seat();
  std::atomic<Cell*>& place = rows_[seat == no_seat ? shared_row : seat];
  if (place.load() == nullptr) {
    Cell* const row = new_row(width_);
    if (Cell* none = nullptr; !place.compare_exchange_strong(none, row)) delete_row(row);
  }
  place.load()[index].fetch_add(amount, std::memory_order_relaxed);
}

std::vector<std::uint64_t> Counters::sums() const {
  std::vector<std::uint64_t> sums(width_);
  for (const Cell* const row : rows_) {
    for (std::size_t i = 0; row != nullptr && i < width_; ++i)
      sums[i] += row[i].load(std::memory_order_relaxed);
  }
  return sums;
}

}  // namespace sluice::detail
