#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/clock.hpp>

namespace sluice {

inline constexpr std::size_t default_max_keys = std::size_t{1} << 22;

/// What a protection does while Redis fails.
enum class OnStoreError {
  /// Count in this node's memory, which may admit `count` on each node.
  local,
  /// Refuse with 503.
  reject,
  /// Admit uncounted.
  allow,
};

/// For tests: a store in memory that fails when told to, as Redis might. Thread-safe.
class FailingStore {
 public:
  void fail() { failing_ = true; }
  /// It still holds what it held before it failed.
  void recover() { failing_ = false; }
  [[nodiscard]] bool is_failing() const { return failing_; }

 private:
  std::atomic<bool> failing_ = false;
};

/// Where an engine keeps its counts.
struct StoreOptions {
  /// Such as "redis://user:password@host:6379/0", "rediss://…" for TLS, or
  /// "unix:///run/redis.sock". A cluster or Sentinels may be given as several hosts, with commas.
  /// Memory if empty.
  std::string redis{};
  /// Begins every Redis key. Nodes share their counts if they share this.
  std::string prefix = "sluice";
  /// How long a call to Redis may take before Redis counts as down.
  Duration timeout = std::chrono::milliseconds(100);
  /// The name under which Sentinels watch the primary. `redis` then lists the Sentinels.
  std::string sentinel{};
  /// In place of the one in `redis`.
  std::string password{};
  /// For Sentinels that ask for their own.
  std::string sentinel_user{};
  std::string sentinel_password{};
  /// PEM authorities to trust in place of the system's.
  std::string ca_file{};
  /// A PEM certificate and its key, for a Redis that asks clients for one.
  std::string cert_file{};
  std::string key_file{};
  /// The most keys held in memory; a caller counted by three limits is three keys. Past it, new
  /// keys share overflow counters, and nothing that was spent is forgotten.
  std::size_t max_keys = default_max_keys;
  /// Where the memory store keeps its state across restarts. Nowhere if empty, or if unset, except
  /// that rules read for serving then get a file of their own.
  std::optional<std::string> file{};
  /// How often changes are written to `file`.
  Duration save_every = std::chrono::seconds(2);
  /// Takes the place of the store, also of one that loaded rules name.
  std::shared_ptr<const FailingStore> stand_in{};

  bool operator==(const StoreOptions&) const = default;
};

struct StateFileStats {
  /// When it was last written, since the Unix epoch; zero if not yet. With no change, it is not.
  Duration saved_at{};
  std::uint64_t bytes = 0;
  std::uint64_t saves = 0;
  std::uint64_t failures = 0;
  /// Whether the last attempt to write it failed.
  bool failing = false;
};

struct StoreStats {
  /// Keys held in memory, including lapsed ones that are not yet reclaimed.
  std::size_t keys = 0;
  std::size_t max_keys = 0;
  /// Admissions counted on a shared overflow counter because the table was full.
  std::uint64_t overflowed = 0;
  /// Calls that followed their `on_store_error` because Redis failed.
  std::uint64_t store_errors = 0;
  /// False while Redis is down.
  bool healthy = true;
  /// Unset without a state file.
  std::optional<StateFileStats> file{};
};

/// One result of `diagnose`.
struct Finding {
  enum class Level { ok, warning, fault };

  Level level = Level::ok;
  /// Such as "eviction".
  std::string check{};
  std::string detail{};
  /// What to change, unless all is well.
  std::string remedy{};
};

/// Connects to the store and checks that Sluice can rely on it. Blocks, and spends nobody's quota.
/// Throws `ConfigError`.
[[nodiscard]] std::vector<Finding> diagnose(const StoreOptions& store);

}  // namespace sluice
