#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/program.hpp"
#include "library/keys.hpp"
#include "library/timing.hpp"

// The scenarios that Sluice and folly both run. A side supplies the types `Single` and `Keyed`,
// each made from a `Bucket`, with `try_acquire()` and `try_acquire(key)`.
namespace bench {

struct Bucket {
  std::int64_t per_minute = 0;
  std::int64_t burst = 0;
  /// For a side that bounds its keys, if that must be another than its default.
  std::optional<std::size_t> max_keys{};
};

/// Admits all that one thread can ask in a run.
inline constexpr Bucket wide_bucket{4'000'000'000, 4'000'000'000};
/// Admits all that one key is asked in a run, and refills so slowly that the key stays live.
inline constexpr Bucket deep_bucket{1, 10'000'000};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

auto by_key(auto& limiter) {
  return [&limiter](const Key& key) { return limiter.try_acquire(key.view()); };
}

/// An untimed pass that must admit everything.
void fill(auto items, auto decide) {
  require(std::ranges::all_of(items, decide), "a call was refused while the table was filled");
}

template <class Item>
Stopwatch time_passes(const Passes<Item>& passes, Seconds seconds, auto decide) {
  Stopwatch stopwatch;
  for (std::size_t pass = 1; stopwatch.elapsed() < seconds; ++pass) {
    stopwatch.time(passes[pass], decide);
  }
  return stopwatch;
}

/// The timed calls are all admitted, which a side that limited nothing would also manage.
template <class Side>
void check_limits() {
  typename Side::Single single(Bucket{1, 1});
  require(single.try_acquire() && !single.try_acquire(), "the limiter does not limit");
  typename Side::Keyed keyed(Bucket{1, 1});
  require(keyed.try_acquire("a") && !keyed.try_acquire("a") && keyed.try_acquire("b"),
          "the keyed limiter does not limit each key");
}

template <class Side>
Figures time_single(const Options& options) {
  typename Side::Single limiter(wide_bucket);
  const Passes turns(std::vector<char>(100'000));
  return time_passes(turns, options.seconds(), [&](char) { return limiter.try_acquire(); }).with();
}

template <class Side>
Figures time_keyed(const Options& options) {
  const Passes passes(make_keys(options.number("keys")));
  const double before = resident_bytes();
  typename Side::Keyed limiter(deep_bucket);
  fill(passes[0], by_key(limiter));
  const double bytes = (resident_bytes() - before) / static_cast<double>(passes[0].size());
  return time_passes(passes, options.seconds(), by_key(limiter)).with({{"bytes", bytes}});
}

template <class Side>
Figures time_threads(const Options& options) {
  const Passes passes(make_keys(1'000'000));
  typename Side::Keyed limiter(deep_bucket);
  fill(passes[0], by_key(limiter));
  const auto start = Clock::now();
  const auto deadline = start + options.seconds();
  const Tally total = on_threads(options.number("threads"), [&](std::size_t index) {
    const std::span<const Key> keys = passes[index + 1];
    Tally tally;
    for (std::size_t next = 0; next % 1000 != 0 || Clock::now() < deadline;) {
      tally.count(limiter.try_acquire(keys[next].view()));
      if (++next == keys.size()) next = 0;
    }
    return tally;
  });
  return total.with({{"millions", total.calls() / Seconds(Clock::now() - start).count() / 1e6}});
}

template <class Side>
Figures time_zipf(const Options& options) {
  constexpr std::size_t keys = 1'000'000;
  const Passes passes(draw_zipf_keys(keys, keys));
  typename Side::Keyed limiter(deep_bucket);
  fill(make_keys(keys), by_key(limiter));
  return time_passes(passes, options.seconds(), by_key(limiter)).with();
}

template <class Side>
Figures time_new_keys(const Options& options) {
  const std::vector<Key> keys = make_keys(1'000'000);
  Stopwatch stopwatch;
  while (stopwatch.elapsed() < options.seconds()) {
    typename Side::Keyed limiter(Bucket{1, 1});
    stopwatch.time(std::span(keys), by_key(limiter));
  }
  return stopwatch.with();
}

template <class Side>
Figures time_refused(const Options& options) {
  const Passes passes(make_keys(10'000));
  typename Side::Keyed limiter(Bucket{1, 1});
  fill(passes[0], by_key(limiter));
  return time_passes(passes, options.seconds(), by_key(limiter)).with();
}

/// Each call while the table grows to `keys`, and then calls for a scattered tenth of them.
template <class Side>
Figures time_growth(const Options& options) {
  constexpr std::size_t prime = 2'654'435'761;
  const auto keys = static_cast<std::size_t>(options.number("keys"));
  std::vector<Key> again;
  while (again.size() < keys / 10) again.emplace_back(again.size() * prime % keys);
  const double before = resident_bytes();
  typename Side::Keyed limiter(Bucket{1, 2, keys});
  Stalls stalls;
  for (std::size_t number = 0; number < keys; ++number)
    stalls.count(limiter.try_acquire(Key(number).view()));
  Figures figures = stalls.figures();
  figures["bytes"] = (resident_bytes() - before) / static_cast<double>(keys);

  Stopwatch stopwatch;
  stopwatch.time(std::span<const Key>(again), by_key(limiter));
  const Figures live = stopwatch.with();
  require(live.at("refused") == 0, "a key's second call was refused");
  require(!limiter.try_acquire(Key(0).view()), "the first key was forgotten");
  figures["live_ns"] = live.at("ns");
  figures["live_fenced_ns"] = live.at("fenced_ns");
  return figures;
}

template <class Side>
Figures time_scenario(const Options& options) {
  check_limits<Side>();
  const std::string& scenario = options.text("scenario");
  if (scenario == "single") return time_single<Side>(options);
  if (scenario == "keyed") return time_keyed<Side>(options);
  if (scenario == "threads") return time_threads<Side>(options);
  if (scenario == "zipf") return time_zipf<Side>(options);
  if (scenario == "new") return time_new_keys<Side>(options);
  if (scenario == "refused") return time_refused<Side>(options);
  if (scenario == "growth") return time_growth<Side>(options);
  throw std::invalid_argument("there is no scenario " + scenario);
}

}  // namespace bench
