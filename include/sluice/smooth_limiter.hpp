#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <sluice/clock.hpp>

namespace sluice {

struct SmoothOptions {
  /// How long a cold limiter under full demand takes to reach its rate. It starts cold, and cools
  /// again while idle. Without this, it starts empty and saves up to a second of unused permits.
  std::optional<Duration> warm_up{};
  /// How many times slower it is when cold.
  double cold_factor = 3;
  /// The system's if unset.
  std::shared_ptr<const Clock> clock{};
};

/// Spaces calls evenly, as Guava's `RateLimiter` does: a call waits only for the permits that
/// earlier calls took, so its own size delays the next. Thread-safe. Fewer than one permit throws
/// `std::invalid_argument`.
class SmoothLimiter {
 public:
  /// Throws `ConfigError`.
  explicit SmoothLimiter(double per_second, const SmoothOptions& options = {});
  SmoothLimiter(SmoothLimiter&&) noexcept;
  SmoothLimiter& operator=(SmoothLimiter&&) noexcept;
  ~SmoothLimiter();

  /// Sleeps until the permits may be used, and returns how long that was.
  Duration acquire(std::int64_t permits = 1);
  /// The same if that takes at most `timeout`. Otherwise it returns at once and takes nothing.
  [[nodiscard]] bool try_acquire(std::int64_t permits = 1, Duration timeout = {});

  /// Takes the permits, and returns how long the caller is to wait before using them.
  [[nodiscard]] Duration reserve(std::int64_t permits = 1);
  /// The same if that wait is at most `timeout`.
  [[nodiscard]] std::optional<Duration> try_reserve(std::int64_t permits, Duration timeout);

  /// Without blocking. `done` is called once: before this returns if there is no wait, and
  /// otherwise on a timer thread, where it must neither block nor throw, even if the limiter is
  /// gone by then.
  void acquire(std::int64_t permits, std::function<void()> done);
  void try_acquire(std::int64_t permits, Duration timeout, std::function<void(bool)> done);

  /// Permits that were already taken keep their old price. Throws `ConfigError`.
  void set_rate(double per_second);
  [[nodiscard]] double rate() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
