#pragma once

#include <cstddef>
#include <cstdint>

#include <boost/container/small_vector.hpp>
#include <sluice/clock.hpp>

namespace sluice::replay {

/// The sum of what was added in the last `span`, in bounded memory. It is exact while at most
/// `exact_times` different times are in the span; past that, an amount may stay `span /
/// exact_times` too long.
class PeakWindow {
 public:
  static constexpr std::size_t exact_times = 64;

  /// Returns the sum. Times must not go back, and `span` must not change.
  std::int64_t add(Duration time, std::int64_t amount, Duration span) {
    auto live = cells_.begin();
    for (; live != cells_.end() && live->time + span <= time; ++live) sum_ -= live->amount;
    cells_.erase(cells_.begin(), live);
    if (cells_.empty() || !shares_last_cell(time, span)) cells_.emplace_back();
    cells_.back().time = time;
    cells_.back().amount += amount;
    return sum_ += amount;
  }

 private:
  struct Cell {
    /// Of its last addition.
    Duration time{};
    std::int64_t amount = 0;
  };

  [[nodiscard]] bool shares_last_cell(Duration time, Duration span) const {
    const Duration last = cells_.back().time;
    const Duration width = span / static_cast<Duration::rep>(exact_times);
    return last == time || (cells_.size() >= exact_times && last / width == time / width);
  }

  boost::container::small_vector<Cell, 1> cells_;
  std::int64_t sum_ = 0;
};

}  // namespace sluice::replay
