#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/engine.hpp>
#include <sluice/limit.hpp>
#include <sluice/metrics.hpp>

namespace sluice {

/// Values by key field, such as {"param.mobile", "138 0000 0000"}.
using CallerFields = std::map<std::string, std::string>;

/// Whether a query can name this field of a refused caller by its value.
[[nodiscard]] bool is_nameable(const CallerField& field);

struct CallerQuery {
  /// As the customer says them. A name may be in any case, and "mobile" will do for "param.mobile"
  /// unless another field ends so.
  CallerFields fields{};
  /// Only this policy, unless it is empty.
  std::string policy{};
  /// Whether a reset or a ban reaches the limits whose scope is `related`.
  bool related = false;
  /// Whether a reset reaches those whose scope is `shared`. It needs `policy`.
  bool shared = false;
  /// Other nodes' `Metrics::most_refused`, in which to find related keys besides the engine's own.
  std::vector<RefusedCaller> refused_elsewhere{};
};

/// One count of one limit.
struct CallerLimit {
  enum class Scope {
    /// The caller's own.
    caller,
    /// It has the fields that were given and others that were not, so it may be somebody else's.
    related,
    /// Everybody's, as for the key `global`.
    shared,
    /// Not read, for want of `needs`.
    incomplete,
  };

  std::string policy{};
  /// As `Rejection::limit`.
  std::string limit{};
  std::string key{};
  Scope scope = Scope::caller;
  /// The fields of its key that were not given.
  std::vector<std::string> needs{};
  /// The values that it was found by, and what they are counted under.
  CallerFields fields{};
  std::string subject{};
  std::int64_t count = 0;
  Duration per{};
  /// Whether `count` is one of its `overrides`.
  bool overridden = false;
  bool dry_run = false;
  bool exempt = false;
  /// Unset if it is `incomplete`.
  std::optional<Quota> quota{};
  /// Zero if a call would fit now.
  Duration retry_after{};
  /// What is left of a ban.
  Duration banned_for{};
  /// Whether it was just reset or banned.
  bool changed = false;

  [[nodiscard]] bool blocking() const { return retry_after > Duration() && !dry_run && !exempt; }
};

struct CallerList {
  enum class Kind { deny, allow, exempt };

  std::string policy{};
  Kind kind = Kind::deny;
  bool listed = false;
  /// Other fields by which it may be listed.
  std::vector<std::string> needs{};

  [[nodiscard]] bool blocking() const {
    return kind == Kind::deny ? listed : kind == Kind::allow && !listed && needs.empty();
  }
};

struct HeldLock {
  std::string key{};
  /// Names this one taking of the lock.
  std::string holding{};
  /// "PID@HOST", or another system's own name for it.
  std::string holder{};
  /// Unset for another system's.
  std::optional<Duration> age{};
  /// Unless it is renewed.
  Duration expires_in{};
};

struct CallerClaim {
  enum class Kind { idempotent, lock };
  /// A lock is `held`. Work is `running`, `done`, or over with an `unknown` outcome.
  enum class State { incomplete, free, running, done, unknown, held };

  std::string policy{};
  Kind kind = Kind::idempotent;
  State state = State::incomplete;
  /// The fields of its key, or of its scope, that were not given.
  std::vector<std::string> needs{};
  std::string key{};
  Duration expires_in{};
  /// Of a lock that is held, as in `HeldLock`.
  std::string holder{};
  std::optional<Duration> age{};
  /// Whether it was just freed.
  bool changed = false;
};

struct CallerReport {
  std::vector<CallerLimit> limits{};
  std::vector<CallerList> lists{};
  std::vector<CallerClaim> claims{};

  /// Whether any of the limits or lists would refuse a call now.
  [[nodiscard]] bool blocked() const;
  /// How many of the limits and claims were changed.
  [[nodiscard]] std::size_t changed() const;
};

struct HeldLocks {
  /// Oldest first.
  std::vector<HeldLock> locks{};
  /// False if there are over 1,000, or the search of Redis took too long.
  bool complete = true;
};

/// Looks at, resets and bans callers under the rules that an engine has loaded. Thread-safe.
///
/// Each call blocks, and gives nothing if the store fails; a change may then have been made in
/// part, and is safe to repeat. A query that names no caller throws `ConfigError`.
class Callers {
 public:
  /// Borrows the engine.
  explicit Callers(const Engine& engine) : engine_(engine) {}

  /// Those by which the rules tell callers apart.
  [[nodiscard]] std::vector<std::string> fields() const;

  /// Spends nothing.
  [[nodiscard]] std::optional<CallerReport> inspect(const CallerQuery& query) const;
  // These two report the caller as it stands afterwards. On Redis they take 0.6 s, which is how
  // long the other nodes take to follow.

  /// Forgets what the caller has spent, its bans, and its idempotency keys whose work has ended.
  [[nodiscard]] std::optional<CallerReport> reset(const CallerQuery& query) const;
  /// Has each limit that counts the caller, and is no dry run, refuse it for at least this long.
  [[nodiscard]] std::optional<CallerReport> ban(const CallerQuery& query, Duration duration) const;

  [[nodiscard]] std::optional<HeldLocks> locks() const;
  /// Takes a lock from its holder, unless `holding` is given and is not the present one. Waiters
  /// wake, and the holder is `lost()` from its next renewal. Gives the lock as it was, if it was.
  [[nodiscard]] std::optional<HeldLocks> force_unlock(std::string_view key,
                                                      std::string_view holding = {}) const;

 private:
  const Engine& engine_;
};

}  // namespace sluice
