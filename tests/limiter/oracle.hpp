#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include <sluice/limit.hpp>

namespace sluice::test {

/// Each algorithm as its definition reads, sharing nothing with the kernels: buckets hold a level,
/// windows keep every admission, and waits are found by search. Times are microseconds.
class Oracle {
 public:
  /// `stretch` lengthens a sliding window.
  explicit Oracle(const Limit& limit, std::int64_t stretch = 0)
      : algorithm_(limit.algorithm),
        count_(limit.count),
        per_(limit.per.count() / 1000 + stretch),
        size_(algorithm_ == Algorithm::leaky_bucket ? 1 : limit.burst.value_or(count_)),
        level_(Wide{size_} * per_) {}

  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] std::int64_t available(std::int64_t now) const {
    if (is_bucket()) return static_cast<std::int64_t>(level(now) / per_);
    std::int64_t used = 0;
    for (const Admitted& admitted : log_) used += admitted.at + per_ > now ? admitted.cost : 0;
    return count_ - used;
  }

  void spend(std::int64_t now, std::int64_t cost) {
    level_ = level(now) - Wide{cost} * per_;
    level_at_ = now;
    std::erase_if(log_, [&](const Admitted& admitted) { return admitted.at + per_ <= now; });
    const bool is_open = algorithm_ == Algorithm::fixed_window && !log_.empty();
    log_.push_back({is_open ? log_.front().at : now, cost});
  }

  /// The shortest wait after which `cost` is available.
  [[nodiscard]] std::int64_t wait(std::int64_t now, std::int64_t cost) const {
    std::int64_t low = 0;
    std::int64_t high = std::int64_t{1} << 52;
    while (low < high) {
      const std::int64_t middle = (low + high) / 2;
      if (available(now + middle) >= cost) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

 private:
  __extension__ using Wide = __int128;
  struct Admitted {
    std::int64_t at;
    std::int64_t cost;
  };

  [[nodiscard]] bool is_bucket() const {
    return algorithm_ == Algorithm::token_bucket || algorithm_ == Algorithm::leaky_bucket;
  }
  /// In 1/per of a permit.
  [[nodiscard]] Wide level(std::int64_t now) const {
    return std::min(level_ + Wide{now - level_at_} * count_, Wide{size_} * per_);
  }

  Algorithm algorithm_;
  std::int64_t count_;
  std::int64_t per_;
  std::int64_t size_;
  Wide level_;
  std::int64_t level_at_ = 0;
  std::vector<Admitted> log_;
};

}  // namespace sluice::test
