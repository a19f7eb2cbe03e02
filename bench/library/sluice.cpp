#include <chrono>
#include <cstdint>
#include <map>
#include <ranges>
#include <string>
#include <thread>

#include <sluice/sluice.hpp>

#include "harness/limits.hpp"
#include "harness/people.hpp"
#include "library/routes.hpp"
#include "library/scenarios.hpp"
#include "library/upkeep.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

template <class Limiter>
struct TokenBucket : Limiter {
  explicit TokenBucket(Bucket bucket)
      : Limiter({.count = bucket.per_minute,
                 .per = 1min,
                 .algorithm = sluice::Algorithm::token_bucket,
                 .burst = bucket.burst},
                {.max_keys = bucket.max_keys.value_or(sluice::default_max_keys)}) {}
};

struct Sluice {
  using Single = TokenBucket<sluice::Limiter>;
  using Keyed = TokenBucket<sluice::KeyedLimiter>;
};

constexpr std::int64_t window_count = 10;

sluice::KeyedLimiter make_window() {
  return sluice::KeyedLimiter({.count = window_count, .per = 1min});
}

Figures time_window(const Options& options) {
  const Passes passes(make_keys(options.number("keys")));
  const double before = resident_bytes();
  Stopwatch stopwatch;
  while (true) {
    sluice::KeyedLimiter limiter = make_window();
    fill(passes[0], by_key(limiter));
    for (int pass = 1; pass < window_count; ++pass) stopwatch.time(passes[pass], by_key(limiter));
    require(!limiter.try_acquire(Key(0).view()), "the window admitted more than its count");
    if (stopwatch.elapsed() < options.seconds()) continue;
    const auto keys = static_cast<double>(passes[0].size());
    return stopwatch.with({{"bytes", (resident_bytes() - before) / keys}});
  }
}

Figures time_spent(const Options& options) {
  const Passes passes(make_keys(options.number("keys")));
  sluice::KeyedLimiter limiter = make_window();
  for (int pass = 0; pass < window_count; ++pass) fill(passes[pass], by_key(limiter));
  return time_passes(passes, options.seconds(), by_key(limiter)).with();
}

/// Each key's calls up to its count, and for a leaky bucket calls that are far enough apart.
Figures time_algorithm(const Options& options) {
  using enum sluice::Algorithm;
  constexpr std::int64_t count = 100;
  const std::map<std::string, sluice::Limit> limits{
      {"token_bucket", {.count = count, .per = 24h, .algorithm = token_bucket}},
      {"warm_up",
       {.count = count, .per = 1h, .algorithm = token_bucket, .burst = 3 * count, .warm_up = 24h}},
      {"leaky_bucket", {.count = count, .per = 1ms, .algorithm = leaky_bucket}},
      {"fixed_window", {.count = count, .per = 1h, .algorithm = fixed_window}},
      {"sliding_window", {.count = count, .per = 1h}},
      {"sliding_log", {.count = count, .per = 1h, .algorithm = sliding_log}},
  };
  const sluice::Limit& limit = limits.at(options.text("algorithm"));
  const Passes passes(make_keys(10'000));
  Stopwatch stopwatch;
  while (stopwatch.elapsed() < options.seconds()) {
    sluice::KeyedLimiter limiter(limit);
    fill(passes[0], by_key(limiter));
    for (int pass = 1; pass < count; ++pass) {
      if (limit.algorithm == leaky_bucket) std::this_thread::sleep_for(limit.per);
      stopwatch.time(passes[pass], by_key(limiter));
    }
    const auto admits = [&](int) { return limiter.try_acquire(Key(0).view()); };
    require(!std::ranges::all_of(std::views::iota(0, 10), admits), "the key has no limit");
  }
  return stopwatch.with();
}

Figures time_guard(const Options& options) {
  const Passes passes(make_people(10'000));
  sluice::Policy policy;
  for (const char* key : {"ip", "user", "param.mobile"}) {
    policy.limits.push_back(lasting_limit(key, options.text("algorithm"), deep_bucket.burst, 1h));
  }
  sluice::Engine engine;
  const sluice::Guard guard = engine.guard("bench", policy);
  const auto admit = [&](const Person& person) { return bool(guard.admit(person.call())); };
  fill(passes[0], admit);
  require(engine.stats().keys == policy.limits.size() * passes[0].size(),
          "the guard does not count every subject");
  return time_passes(passes, options.seconds(), admit).with();
}

Figures measure(const Options& options) {
  const std::string& scenario = options.text("scenario");
  if (scenario == "window") return time_window(options);
  if (scenario == "spent") return time_spent(options);
  if (scenario == "guard") return time_guard(options);
  if (scenario == "algorithm") return time_algorithm(options);
  if (scenario == "route") return time_route(options);
  if (scenario == "body") return time_body(options);
  if (scenario == "full") return time_full_table(options);
  if (scenario == "swept") return time_sweeping(options);
  if (scenario == "saved") return time_saving(options);
  return time_scenario<Sluice>(options);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
