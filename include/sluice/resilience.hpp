#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <sluice/clock.hpp>

namespace sluice {

/// Tries a failed call again, if it is safe to repeat or was certainly never sent.
struct Retry {
  /// In total, the first included.
  std::int64_t attempts = 3;
  /// The wait before the second attempt.
  Duration backoff = std::chrono::milliseconds(50);
  /// Each later wait is this many times longer.
  double factor = 2;
  /// The longest wait. A dependency that asks for a longer one is not tried again. If unset, two
  /// seconds or `backoff`, whichever is longer.
  std::optional<Duration> max_backoff{};
  /// Each wait is shortened at random by up to this share of it.
  double jitter = 0.5;
  /// The retries that each call earns for all callers together, so that an outage adds only this
  /// share to the load.
  double budget = 0.2;
  /// How many retries can be saved up, and are there at the start.
  std::int64_t budget_burst = 20;

  bool operator==(const Retry&) const = default;
};

/// Stops calling a dependency that fails or is slow, and probes it until it is well again.
struct Breaker {
  /// Opens when at least this share of the window's calls failed. If unset it is 0.5, or off where
  /// `failure_count` is set.
  std::optional<double> failure_ratio{};
  /// The ratios apply once the window holds this many calls.
  std::int64_t min_calls = 20;
  /// Slides in tenths.
  Duration window = std::chrono::seconds(10);
  /// How long calls are refused before a probe is let through.
  Duration open_for = std::chrono::seconds(5);
  /// Opens at this many failures in the window, however many calls it holds.
  std::optional<std::int64_t> failure_count{};
  /// A call that takes longer is slow. No call is if unset.
  std::optional<Duration> slow_call{};
  /// Opens when at least this share of the window's calls were slow; 0.5 if unset.
  std::optional<double> slow_ratio{};
  /// How many probes are let through, and must all succeed, to close it.
  std::int64_t probes = 1;
  /// How long a probe that has not ended keeps another from taking its place; `open_for` if unset.
  std::optional<Duration> probe_timeout{};

  bool operator==(const Breaker&) const = default;
};

enum class BreakerState {
  /// Calls pass.
  closed,
  /// Calls are refused.
  open,
  /// Only probes pass.
  half_open,
};

}  // namespace sluice
