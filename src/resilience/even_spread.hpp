#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>

namespace sluice::detail {

/// Numbers from 0 up to 1 that cover the range evenly and follow no short cycle: the fractions of
/// multiples of the golden ratio. Thread-safe.
class EvenSpread {
 public:
  explicit EvenSpread(std::uint64_t start = 0) : position_(start) {}

  double next() {
    const std::uint64_t position = position_ += 0x9e3779b97f4a7c15;
    return std::ldexp(static_cast<double>(position >> 11), -53);
  }

 private:
  std::atomic<std::uint64_t> position_;
};

}  // namespace sluice::detail
