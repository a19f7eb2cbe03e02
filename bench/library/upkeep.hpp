#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>

#include <sluice/sluice.hpp>

#include "library/scenarios.hpp"

// How long calls take while the store looks after a large table.
namespace bench {

/// Admits all that a key is asked in a run, and all that shares an overflow counter.
inline const sluice::Limit hourly_limit{.key = "user",
                                        .count = 1,
                                        .per = std::chrono::hours(1),
                                        .algorithm = sluice::Algorithm::token_bucket,
                                        .burst = 100'000};

/// Calls `decide` for the keys in order, untimed.
void fill_with_keys(std::size_t count, auto decide) {
  fill(std::views::iota(std::size_t{0}, count), [&](std::size_t n) { return decide(Key(n)); });
}

/// Calls `decide` for ever new keys from the `first`, until `is_over()`.
Stalls time_until(std::size_t first, auto decide, auto is_over) {
  Stalls stalls;
  for (std::size_t number = first; number % 1024 != 0 || !is_over(stalls); ++number) {
    stalls.count(decide(Key(number)));
    require(stalls.elapsed() < std::chrono::minutes(1), "the upkeep did not end");
  }
  return stalls;
}

inline Figures time_full_table(const Options& options) {
  const auto keys = static_cast<std::size_t>(options.number("keys"));
  const Seconds seconds = options.seconds();
  sluice::KeyedLimiter limiter(hourly_limit, {.max_keys = keys});
  fill_with_keys(keys, by_key(limiter));
  const Stalls stalls = time_until(
      keys, by_key(limiter), [&](const Stalls& so_far) { return so_far.elapsed() > seconds; });
  require(limiter.stats().keys == keys && limiter.stats().overflowed > 0, "the table was not full");
  return stalls.figures();
}

/// A thousand callers go on, while the keys of all others lapse and are reclaimed.
inline Figures time_sweeping(const Options& options) {
  constexpr std::size_t callers = 1000;
  const auto keys = static_cast<std::size_t>(options.number("keys"));
  const auto clock = std::make_shared<sluice::ManualClock>();
  sluice::KeyedLimiter limiter(hourly_limit, {.max_keys = keys, .clock = clock});
  fill_with_keys(keys, by_key(limiter));
  clock->advance(2 * hourly_limit.per);
  std::size_t calls = 0;
  const auto decide = [&](const Key&) {
    return limiter.try_acquire(Key(++calls % callers).view());
  };
  return time_until(1, decide, [&](const Stalls&) { return limiter.stats().keys <= callers; })
      .figures();
}

/// Calls go on through one whole save, and until all the keys are in the state file.
inline Figures time_saving(const Options& options) {
  constexpr std::size_t least_bytes_a_key = 24;
  const auto keys = static_cast<std::size_t>(options.number("keys"));
  sluice::Engine engine({.store = {.max_keys = keys,
                                   .file = options.text("folder") + "/state",
                                   .save_every = std::chrono::milliseconds(500)}});
  const sluice::Guard guard = engine.guard("bench", {.limits = {hourly_limit}});
  const auto admit = [&](const Key& key) { return bool(guard.admit({.user = key.view()})); };
  fill_with_keys(keys, admit);
  const std::uint64_t saves = engine.stats().file.value().saves;
  std::size_t calls = 0;
  const auto is_saved = [&](const Stalls&) {
    const sluice::StateFileStats file = engine.stats().file.value();
    return file.saves > saves + 1 && file.bytes >= keys * least_bytes_a_key;
  };
  return time_until(1, [&](const Key&) { return admit(Key(++calls % keys)); }, is_saved).figures();
}

}  // namespace bench
