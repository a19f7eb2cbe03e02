#include <tuple>

#include <gtest/gtest.h>

#include "resilience/upstream_model.hpp"

namespace sluice::test {
namespace {

/// Enough for any load.
constexpr int many_workers = 20'000;

/// With so many workers, or so many calls in flight, and such work.
class AdaptiveLimitWith : public testing::TestWithParam<std::tuple<int, Work>> {
 protected:
  static void expect_protected(const Served& served) {
    EXPECT_GE(served.utilisation, 0.9);
    EXPECT_LT(served.p99, 3 * served.unloaded_p99);
  }

  /// While the limit is being found. Mixed work misleads it until some slow calls have ended.
  void expect_protected_at_first(const Served& served) const {
    if (work != Work::mixed) return expect_protected(served);
    EXPECT_GE(served.utilisation, 0.85);
    EXPECT_LT(served.p99, 4 * served.unloaded_p99);
  }

  const int workers = std::get<0>(GetParam());
  const Work work = std::get<1>(GetParam());
  const double capacity = workers;
  /// For some tens of thousands of calls.
  const double length = std::max(200.0, 20'000 / capacity);
  const std::uint64_t seed = 1;
};

TEST_P(AdaptiveLimitWith, ProtectsFromTheFirstCallAndGoesOnDoingSo) {
  UpstreamModel upstream(workers, work, seed);
  expect_protected_at_first(upstream.run({length, 10 * capacity}));
  (void)upstream.run({2 * length, 10 * capacity});
  expect_protected(upstream.run({length, 10 * capacity}));
}

TEST_P(AdaptiveLimitWith, ProtectsAsTheLoadClimbsAndLetsGoAfterwards) {
  UpstreamModel upstream(workers, work, seed);
  for (const double load : {0.5, 1.0, 2.0, 5.0}) (void)upstream.run({length / 4, load * capacity});
  expect_protected_at_first(upstream.run({length, 10 * capacity}));
  expect_protected(upstream.run({length, 10 * capacity}));
  (void)upstream.run({length / 2, 0.3 * capacity});
  EXPECT_LT(upstream.run({length, 0.3 * capacity}).refused_share(), 0.005);
}

TEST_P(AdaptiveLimitWith, LeavesAHealthyUpstreamAlone) {
  UpstreamModel upstream(many_workers, work, seed);
  // The limit starts at 20, and needs some round trips to grow.
  (void)upstream.run({20, capacity});
  EXPECT_LT(upstream.run({length, capacity}).refused_share(), 0.001);
}

TEST_P(AdaptiveLimitWith, AcceptsALastingRiseInLatency) {
  UpstreamModel upstream(many_workers, work, seed);
  (void)upstream.run({length / 2, capacity});
  (void)upstream.run({std::max(length, 800.0), capacity, 4});
  EXPECT_LT(upstream.run({2 * length, capacity, 4}).refused_share(), 0.015);
}

INSTANTIATE_TEST_SUITE_P(Upstreams, AdaptiveLimitWith,
                         testing::Combine(testing::Values(2, 8, 50, 500),
                                          testing::Values(Work::constant, Work::uniform,
                                                          Work::exponential, Work::lognormal,
                                                          Work::mixed)));

TEST(AdaptiveLimit, FollowsLatencyUpAndDownUnderOverload) {
  UpstreamModel upstream(20, Work::uniform, 1);
  for (const double latency : {1.0, 4.0, 1.6, 1.0, 1.6}) {
    (void)upstream.run({300 * latency, 200, latency});
    const Served served = upstream.run({1000 * latency, 200, latency});
    EXPECT_GE(served.utilisation, 0.9) << latency;
    EXPECT_LT(served.p99, 3 * latency) << latency;
  }
}

TEST(AdaptiveLimit, DoesNotFollowAQueueThatGrowsSlowly) {
  UpstreamModel upstream(100, Work::constant, 1);
  (void)upstream.run({200, 90});
  EXPECT_LT(upstream.run({3000, 101}).p99, 3);
}

TEST(AdaptiveLimit, BacksOffWhileMostCallsFailAndComesBack) {
  UpstreamModel upstream(many_workers, Work::uniform, 1);
  (void)upstream.run({100, 50});
  (void)upstream.run({.length = 1000, .arrivals = 50, .latency = 10, .failing = 1});
  EXPECT_LE(upstream.limit(), 2);
  (void)upstream.run({50, 50});
  EXPECT_LT(upstream.run({100, 50}).refused_share(), 0.001);
}

TEST(AdaptiveLimit, IgnoresFailuresThatLoadDoesNotCause) {
  UpstreamModel upstream(many_workers, Work::exponential, 1);
  (void)upstream.run({.length = 100, .arrivals = 50, .failing = 0.2});
  EXPECT_LT(upstream.run({.length = 1000, .arrivals = 50, .failing = 0.2}).refused_share(), 0.001);
}

TEST(AdaptiveLimit, StaysWithinItsBounds) {
  UpstreamModel healthy(many_workers, Work::constant, 1, 1, 30);
  UpstreamModel tiny(1, Work::constant, 1, 8, 100);
  for (int i = 0; i < 500; ++i) {
    (void)healthy.run({1, 100});
    (void)tiny.run({10, 10});
    ASSERT_LE(healthy.limit(), 30);
    ASSERT_GE(tiny.limit(), 8);
  }
  EXPECT_EQ(healthy.limit(), 30);
  EXPECT_LE(tiny.limit(), 12);
}

}  // namespace
}  // namespace sluice::test
