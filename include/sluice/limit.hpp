#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <sluice/clock.hpp>

namespace sluice {

enum class Algorithm {
  /// Never more than `count` in any span of `per`. Exact while `count` is at most `cells`; above
  /// that a permit may come back up to `per / cells` late.
  sliding_window,
  /// The same, exact at any count, with memory for each admission.
  sliding_log,
  /// `count` in a window that opens at the first request.
  fixed_window,
  /// Refills at `count` per `per`, holds `burst`, starts full.
  token_bucket,
  /// Evenly spaced, with no burst.
  leaky_bucket,
};

/// What a limit does with a call that lacks a field of its key.
enum class OnMissing {
  /// Counts it as `<empty>`, for each client address on its own.
  per_address,
  /// Counts it as `<empty>`, for all callers together.
  shared,
  /// Refuses it with 400.
  reject,
  /// Does not apply this limit to it.
  skip,
};

/// Which calls a limit counts. Each is charged first, and given back if it turns out not to count.
enum class Counts { all, failures, successes };

struct Ban {
  Duration duration = std::chrono::minutes(30);
  /// How many times longer each ban is than the last, if that ended less than `max` ago.
  double factor = 1;
  /// The longest ban; 30 days if unset.
  std::optional<Duration> max{};
};

struct Limit {
  /// What is counted apart, such as "ip", "phone(param.mobile)" or "user or ip".
  std::string key = "ip";
  std::int64_t count = 100;
  Duration per = std::chrono::minutes(1);
  Algorithm algorithm = Algorithm::sliding_window;
  /// The size of a `token_bucket`; `count` if unset.
  std::optional<std::int64_t> burst{};
  /// The resolution of a `sliding_window`; 30 if unset.
  std::optional<std::int64_t> cells{};
  /// Identifies the limit within its policy. Without one, its key, period and algorithm do.
  std::string name{};
  /// Told to a caller that this limit refuses.
  std::string message{};
  OnMissing on_missing = OnMissing::per_address;
  /// On Redis, lets each node lease permits of a busy key and spend them by itself for this long.
  /// A permit may then be used up to this long after it was counted.
  std::optional<Duration> sync{};
  /// The permits that one call spends.
  std::int64_t cost = 1;
  /// A call that would pass within this long waits for its turn rather than being refused.
  std::optional<Duration> max_wait{};
  /// An idle bucket refills at a third of its rate, and reaches all of it after this much full use.
  std::optional<Duration> warm_up{};
  /// A time zone, such as "Asia/Shanghai", whose calendar a `fixed_window` follows.
  std::string align{};
  /// Another `count` for these values of the key.
  std::map<std::string, std::int64_t> overrides{};
  Counts counts = Counts::all;
  /// With `Counts::failures`, whether a success forgets its key's earlier failures.
  bool clear_on_success = false;
  /// Refuses a key for a while once it has gone over the limit, or has failed `count` times.
  std::optional<Ban> ban{};
  /// Counts and reports, but refuses nothing.
  bool dry_run = false;
};

/// What is left of one limit for one key.
struct Quota {
  /// The most that can be spent at once: `count`, or the size of a bucket.
  std::int64_t limit = 0;
  std::int64_t remaining = 0;
  /// How long until `remaining` next rises.
  Duration reset{};
  /// The time in which `limit` permits are earned.
  Duration window{};
};

}  // namespace sluice
