#pragma once

#include <atomic>
#include <chrono>

namespace sluice {

using Duration = std::chrono::nanoseconds;

/// A source of time in place of the system's. Called from any thread.
class Clock {
 public:
  virtual ~Clock() = default;

  /// Time since any fixed start, never negative. Limits in memory run on this.
  [[nodiscard]] virtual Duration steady() const = 0;
  /// Time since the Unix epoch. Only dates, such as a token's expiry, depend on it.
  [[nodiscard]] virtual Duration wall() const = 0;
};

/// A clock for tests, which starts at zero and moves only when told. Thread-safe.
class ManualClock final : public Clock {
 public:
  void advance(Duration by) { steady_ += by.count(); }
  /// Steps the date alone, as an operator or NTP would.
  void set_wall(Duration since_epoch) { wall_offset_ = since_epoch.count() - steady_; }

  [[nodiscard]] Duration steady() const override { return Duration(steady_); }
  [[nodiscard]] Duration wall() const override { return Duration(steady_ + wall_offset_); }

 private:
  std::atomic<Duration::rep> steady_ = 0;
  std::atomic<Duration::rep> wall_offset_ = 0;
};

}  // namespace sluice
