#pragma once

#include <chrono>
#include <cstdint>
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
