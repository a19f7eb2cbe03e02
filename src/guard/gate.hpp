#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "kernel/reading.hpp"
#include "resilience/adaptive_limit.hpp"

namespace sluice::detail {

/// Counts one policy's calls in flight on this node, for each key. Thread-safe.
class Gate {
 public:
  struct Cap {
    std::int64_t max = 0;
    bool adaptive = false;
  };
  /// How a call went, for an adaptive cap.
  struct Sample {
    Micros now = 0;
    Micros latency = 0;
    /// As `enter` gave it.
    std::int64_t in_flight = 0;
    bool dropped = false;
  };

  /// Returns how many calls the key has in flight with this one, or zero if it has no room.
  [[nodiscard]] std::int64_t enter(const std::string& key, Cap cap) {
    const std::lock_guard lock(mutex_);
    if (cap.adaptive && (!adaptive_ || ceiling_ != cap.max))
      adaptive_.emplace(1, ceiling_ = cap.max);
    std::int64_t& calls = in_flight_[key];
    if (calls >= (cap.adaptive ? adaptive_->limit() : cap.max)) return 0;
    ++total_;
    return ++calls;
  }

  void leave(const std::string& key, const std::optional<Sample>& sample) {
    const std::lock_guard lock(mutex_);
    const auto calls = in_flight_.find(key);
    --total_;
    if (--calls->second == 0) in_flight_.erase(calls);
    if (sample && adaptive_)
      adaptive_->record(sample->now, sample->latency, sample->in_flight, sample->dropped);
  }

  /// Of all keys.
  [[nodiscard]] std::int64_t in_flight() {
    const std::lock_guard lock(mutex_);
    return total_;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::int64_t> in_flight_;
  std::int64_t total_ = 0;
  std::optional<AdaptiveLimit> adaptive_;
  std::int64_t ceiling_ = 0;
};

}  // namespace sluice::detail
