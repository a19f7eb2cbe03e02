#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <sluice/clock.hpp>
#include <sluice/limit.hpp>
#include <sluice/store.hpp>

namespace sluice {

struct [[nodiscard]] Decision {
  bool admitted = false;
  /// After a refusal, how long until the same call would pass if nothing else spends the quota.
  /// `Duration::max()` if it asked for more than the limit can ever hold, or for less than one.
  Duration retry_after{};
  Quota quota{};

  explicit operator bool() const { return admitted; }
};

struct LimiterOptions {
  /// See `StoreOptions::max_keys`. Only a `KeyedLimiter` has keys.
  std::size_t max_keys = default_max_keys;
  /// The system's if unset.
  std::shared_ptr<const Clock> clock{};
};

/// One limit in this process, for all callers together. Thread-safe; never waits.
class Limiter {
 public:
  /// Ignores the limit's `key`. Throws `ConfigError`, also for fields that need a `Guard`.
  explicit Limiter(const Limit& limit, const LimiterOptions& options = {});
  Limiter(Limiter&&) noexcept;
  Limiter& operator=(Limiter&&) noexcept;
  ~Limiter();

  /// Spends `permits`, or nothing if they are not all there.
  [[nodiscard]] bool try_acquire(std::int64_t permits = 1);
  /// The same, and says what is left and when to come back.
  Decision decide(std::int64_t permits = 1);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// One limit in this process, for each key on its own. Keys are compared byte for byte.
/// Thread-safe; never waits.
class KeyedLimiter {
 public:
  /// Ignores the limit's `key`. Throws `ConfigError`, also for fields that need a `Guard`.
  explicit KeyedLimiter(const Limit& limit, const LimiterOptions& options = {});
  KeyedLimiter(KeyedLimiter&&) noexcept;
  KeyedLimiter& operator=(KeyedLimiter&&) noexcept;
  ~KeyedLimiter();

  /// Spends `permits` of this key, or nothing if they are not all there.
  [[nodiscard]] bool try_acquire(std::string_view key, std::int64_t permits = 1);
  /// The same, and says what is left and when to come back.
  Decision decide(std::string_view key, std::int64_t permits = 1);

  [[nodiscard]] StoreStats stats() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice
