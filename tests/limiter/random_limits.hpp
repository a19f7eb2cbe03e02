#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <random>

#include <sluice/limit.hpp>

namespace sluice::test {

inline constexpr std::array all_algorithms{Algorithm::sliding_window, Algorithm::sliding_log,
                                           Algorithm::fixed_window, Algorithm::token_bucket,
                                           Algorithm::leaky_bucket};

/// Seeded limits, costs and pauses that crowd the edges.
class RandomLimits {
 public:
  explicit RandomLimits(std::uint64_t seed) : random_(seed) {}

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }

  Limit limit(Algorithm algorithm) {
    constexpr std::int64_t day = 86'400'000'000;
    const std::array<std::int64_t, 6> counts{
        1, 3, between(1, 30), between(31, 200), between(1000, 4'000'000'000), 4'000'000'000};
    const std::array<std::int64_t, 5> periods{1000, between(1000, 99'999), 60'000'000, day,
                                              between(day, 365 * day)};
    Limit limit{.count = pick(counts),
                .per = std::chrono::microseconds(pick(periods)),
                .algorithm = algorithm};
    if (algorithm == Algorithm::token_bucket && between(0, 1) == 1) {
      limit.burst = between(1, std::min<std::int64_t>(3 * limit.count, 4'000'000'000));
    }
    if (algorithm == Algorithm::sliding_window) limit.cells = between(1, 40);
    return limit;
  }

  std::int64_t cost(std::int64_t most) {
    return pick(
        std::array<std::int64_t, 5>{1, 1, between(1, most), between(1, (most + 9) / 10), most});
  }

  /// Microseconds. `edge` is the time until the next permit.
  std::int64_t pause(const Limit& limit, std::int64_t edge) {
    const std::int64_t per = limit.per.count() / 1000;
    if (between(0, 49) == 0) return between(per - 1, per + 1);
    return pick(std::array<std::int64_t, 8>{0, 0, 0, 1, between(0, per / 20), between(0, per / 200),
                                            edge, std::max<std::int64_t>(edge - 1, 0)});
  }

 private:
  template <std::size_t Size>
  std::int64_t pick(const std::array<std::int64_t, Size>& values) {
    return values[random_() % Size];
  }

  std::mt19937_64 random_;
};

}  // namespace sluice::test
