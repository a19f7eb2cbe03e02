#include <gtest/gtest.h>
#include <sluice/limiter.hpp>

#include "limiter/oracle.hpp"
#include "limiter/random_limits.hpp"

namespace sluice::test {
namespace {

using std::chrono::microseconds;

constexpr int seeds = 150;
constexpr int steps = 120;

std::int64_t micros(Duration time) { return time / microseconds(1); }

/// Calls `check(now, cost, decision)` for each of a seeded run of decisions, which a `Limiter` and
/// a `KeyedLimiter` must make alike.
void run(RandomLimits& random, const Limit& limit, const auto& check) {
  const auto clock = std::make_shared<ManualClock>();
  Limiter limiter(limit, {.clock = clock});
  KeyedLimiter keyed(limit, {.clock = clock});
  std::int64_t edge = 0;
  for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    clock->advance(microseconds(random.pause(limit, edge)));
    const std::int64_t cost = random.cost(Oracle(limit).size());
    const Decision decision = limiter.decide(cost);
    ASSERT_EQ(keyed.try_acquire("key", cost), decision.admitted);
    check(micros(clock->steady()), cost, decision);
    edge = micros(decision ? decision.quota.reset : decision.retry_after);
  }
}

class ExactAlgorithm : public testing::TestWithParam<Algorithm> {};

TEST_P(ExactAlgorithm, MatchesTheOracle) {
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomLimits random(seed);
    Limit limit = random.limit(GetParam());
    if (limit.cells) limit.count = std::min(limit.count, *limit.cells);
    Oracle oracle(limit);
    run(random, limit, [&](std::int64_t now, std::int64_t cost, const Decision& decision) {
      ASSERT_EQ(decision.admitted, oracle.available(now) >= cost);
      EXPECT_EQ(micros(decision.retry_after), oracle.wait(now, cost));
      if (decision) oracle.spend(now, cost);
      EXPECT_EQ(decision.quota.limit, oracle.size());
      EXPECT_EQ(decision.quota.remaining, oracle.available(now));
      if (decision) {
        EXPECT_EQ(micros(decision.quota.reset), oracle.wait(now, decision.quota.remaining + 1));
      }
    });
  }
}

INSTANTIATE_TEST_SUITE_P(All, ExactAlgorithm, testing::ValuesIn(all_algorithms));

TEST(SlidingWindowInCells, ErrsOnlyTowardRefusalAndByLessThanOneCell) {
  int refused_early = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomLimits random(seed);
    const Limit limit = random.limit(Algorithm::sliding_window);
    Oracle exact(limit);
    Oracle longer(limit, micros(limit.per) / *limit.cells - 1);
    run(random, limit, [&](std::int64_t now, std::int64_t cost, const Decision& decision) {
      EXPECT_GE(micros(decision.retry_after), exact.wait(now, cost));
      EXPECT_LE(micros(decision.retry_after), longer.wait(now, cost));
      EXPECT_LE(decision.retry_after, limit.per);
      EXPECT_EQ(decision.admitted, decision.retry_after == Duration::zero());
      refused_early += !decision && exact.available(now) >= cost;
      if (!decision) return;
      exact.spend(now, cost);
      longer.spend(now, cost);
    });
  }
  EXPECT_GT(refused_early, 0) << "the runs never reached the approximation";
}

TEST(RetryAfter, IsTheFirstMomentThatSucceeds) {
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    RandomLimits random(seed);
    const Limit limit = random.limit(all_algorithms[seed % all_algorithms.size()]);
    const auto clock = std::make_shared<ManualClock>();
    Limiter limiter(limit, {.clock = clock});
    for (int step = 0; step < 40; ++step) {
      clock->advance(microseconds(random.pause(limit, 0)));
      const std::int64_t cost = random.cost(Oracle(limit).size());
      const Decision decision = limiter.decide(cost);
      if (decision) continue;
      clock->advance(decision.retry_after - microseconds(1));
      ASSERT_FALSE(limiter.try_acquire(cost));
      clock->advance(microseconds(1));
      ASSERT_TRUE(limiter.try_acquire(cost));
    }
  }
}

}  // namespace
}  // namespace sluice::test
