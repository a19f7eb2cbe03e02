#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "kernel/reading.hpp"
#include "thread/spin_lock.hpp"

namespace sluice::detail {

struct CallCounts {
  std::int64_t calls = 0;
  std::int64_t failed = 0;
  std::int64_t slow = 0;

  CallCounts& operator+=(const CallCounts& more) {
    calls += more.calls;
    failed += more.failed;
    slow += more.slow;
    return *this;
  }
};

/// Counts the calls of a sliding window. Thread-safe: each thread adds to a lane of its own, and
/// only a total visits them all.
class CallWindow {
 public:
  explicit CallWindow(Micros length) : slice_length_(length / slices) {}

  /// Does nothing unless the window was last reset to `phase`, or never and that is zero.
  void add(std::uint64_t phase, Micros now, const CallCounts& counts) {
    Lane& lane = lanes_[own_lane()];
    const std::int64_t number = now / slice_length_;
    const std::lock_guard lock(lane.lock);
    Slice& slice = lane.ring[static_cast<std::size_t>(number) % slices];
    if (lane.phase != phase || number < slice.number) return;
    if (number > slice.number) slice = {.number = number};
    slice.counts += counts;
  }

  [[nodiscard]] CallCounts total(Micros now) {
    const std::int64_t lapsed = now / slice_length_ - slices;
    CallCounts sum;
    for (Lane& lane : lanes_) {
      const std::lock_guard lock(lane.lock);
      for (const Slice& slice : lane.ring) {
        if (slice.number > lapsed) sum += slice.counts;
      }
    }
    return sum;
  }

  void reset(std::uint64_t phase) {
    for (Lane& lane : lanes_) {
      const std::lock_guard lock(lane.lock);
      lane.phase = phase;
      lane.ring = {};
    }
  }

 private:
  static constexpr std::int64_t slices = 10;
  static constexpr std::size_t lane_count = 16;

  struct Slice {
    std::int64_t number = 0;
    CallCounts counts{};
  };

  struct alignas(64) Lane {
    SpinLock lock;
    std::uint64_t phase = 0;
    std::array<Slice, slices> ring{};
  };

  static std::size_t own_lane() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t lane = threads++ % lane_count;
    return lane;
  }

  const Micros slice_length_;
  std::array<Lane, lane_count> lanes_;
};

}  // namespace sluice::detail
