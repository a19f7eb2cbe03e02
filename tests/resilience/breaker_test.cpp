#include <array>
#include <atomic>
#include <functional>
#include <thread>

#include "resilience/outbound_fixture.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using enum AttemptResult;
using enum BreakerState;

class BreakerTest : public OutboundFixture {
 protected:
  void use(const Breaker& breaker) { configure({.breaker = breaker}); }

  /// Leaves it open, and due for a probe.
  void trip_and_rest(const Breaker& breaker = {.failure_count = 1}) {
    use(breaker);
    calls(1, failed);
    clock->advance(breaker.open_for);
  }

  static void on_threads(const std::function<void()>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(20);
    for (int i = 0; i < 20; ++i) threads.emplace_back(work);
  }
};

TEST_F(BreakerTest, OpensAtTheRatioAndNotBelow) {
  use({.failure_ratio = 0.28, .min_calls = 10});
  calls(18, success);
  calls(6, failed);
  EXPECT_EQ(state(), closed);
  calls(1, failed);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, WaitsForMinCallsEvenIfTheLastIsASuccess) {
  use({.min_calls = 4});
  calls(1, failed);
  calls(1, timed_out);
  calls(1, not_sent);
  EXPECT_EQ(state(), closed);
  calls(1, success);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, AFailureCountReplacesTheDefaultRatio) {
  use({.min_calls = 2, .failure_count = 5});
  calls(4, failed);
  calls(1000, success);
  EXPECT_EQ(state(), closed);
  calls(1, failed);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, OpensOnSlowCalls) {
  use({.min_calls = 4, .slow_call = 100ms, .slow_ratio = 0.75});
  calls(1, success, 100ms);
  calls(2, success, 100'001us);
  calls(1, success, 100ms);
  calls(3, success, 101ms);
  EXPECT_EQ(state(), closed);
  calls(1, success, 101ms);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, TimeBeforeARestartDoesNotMakeACallSlow) {
  use({.min_calls = 1, .slow_call = 100ms});
  const auto call = begin();
  clock->advance(1s);
  call->restart_attempt();
  call->report(success);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, TheWindowSlides) {
  use({.window = 10s, .failure_count = 3});
  calls(1, failed);
  clock->advance(9s);
  calls(1, failed);
  clock->advance(1s);
  calls(1, failed);
  EXPECT_EQ(state(), closed);
  clock->advance(8'999ms);
  calls(1, failed);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, RetryAfterIsTrue) {
  use({.open_for = 5s, .failure_count = 1});
  calls(1, failed);
  EXPECT_EQ(refusal(), 5s);
  clock->advance(5s - 1us);
  EXPECT_EQ(refusal(), 1us);
  clock->advance(1us);
  calls(1, success);
  EXPECT_EQ(changes, (std::vector{open, half_open, closed}));
}

TEST_F(BreakerTest, ClosesWithAnEmptyWindow) {
  use({.window = 1h, .failure_count = 2});
  calls(2, failed);
  clock->advance(5s);
  calls(1, success);
  calls(1, failed);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, AFailedOrSlowProbeOpensItAgain) {
  trip_and_rest({.failure_count = 1, .slow_call = 1s});
  calls(1, failed);
  EXPECT_EQ(refusal(), 5s);
  clock->advance(5s);
  calls(1, success, 2s);
  EXPECT_EQ(refusal(), 5s);
}

TEST_F(BreakerTest, EveryProbeMustSucceed) {
  trip_and_rest({.failure_count = 1, .probes = 3});
  calls(1, success);
  const auto second = begin();
  const auto third = begin();
  EXPECT_TRUE(refusal());
  second->report(success);
  EXPECT_TRUE(refusal());
  third->report(success);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, ARefusedOrCancelledProbeFreesItsPlace) {
  trip_and_rest();
  calls(1, refused);
  begin().reset();
  const auto unreported = begin();
  EXPECT_EQ(unreported->next().why, GiveUp::abandoned);
  EXPECT_EQ(state(), half_open);
  calls(1, success);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, AProbeThatTheLimitRefusesFreesItsPlace) {
  configure({.breaker = Breaker{.open_for = 5s, .failure_count = 1, .probe_timeout = 1h},
             .limit = Limit{.count = 1, .per = 6s}});
  calls(1, failed);
  clock->advance(5s);
  EXPECT_EQ(refusal(GiveUp::limited), 1s);
  clock->advance(1s);
  calls(1, success);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, AHungProbeIsReplacedAndItsLateFailureIgnored) {
  trip_and_rest({.failure_count = 1, .probe_timeout = 2s});
  const auto hung = begin();
  clock->advance(2s - 1us);
  EXPECT_EQ(refusal(), 1us);
  clock->advance(1us);
  calls(1, success);
  hung->report(timed_out);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, ADependencySlowerThanTheProbeTimeoutStillRecovers) {
  trip_and_rest();
  const auto first = begin();
  clock->advance(6s);
  const auto second = begin();
  first->report(success);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, CallsBegunInAnEarlierStateChangeNothing) {
  use({.window = 1h, .failure_count = 2});
  const std::array early{begin(), begin(), begin(), begin()};
  calls(2, failed);
  clock->advance(4s);
  early[0]->report(failed);
  EXPECT_EQ(refusal(), 1s);
  clock->advance(1s);
  const auto probe = begin();
  early[1]->report(success);
  early[2]->report(failed);
  EXPECT_EQ(state(), half_open);
  probe->report(success);
  early[3]->report(failed);
  calls(1, failed);
  EXPECT_EQ(state(), closed);
}

TEST_F(BreakerTest, OurOwnRefusalsAreNeitherFailuresNorSuccesses) {
  use({.failure_ratio = 1, .min_calls = 2});
  calls(50, refused);
  begin().reset();
  calls(1, failed);
  EXPECT_EQ(state(), closed);
  calls(1, failed);
  EXPECT_EQ(state(), open);
}

TEST_F(BreakerTest, CountsEveryThreadsCalls) {
  use({.min_calls = 20 * 200 + 1});
  on_threads([&] {
    calls(100, success);
    calls(100, failed);
  });
  EXPECT_EQ(state(), closed);
  calls(1, failed);
  EXPECT_EQ(changes, std::vector{open});
}

TEST_F(BreakerTest, RacingThreadsGetNoMoreThanTheProbes) {
  trip_and_rest({.failure_count = 1, .probes = 3});
  std::array<std::optional<OutboundCall>, 20> racers;
  std::atomic<std::size_t> next = 0;
  std::atomic<int> passed = 0;
  on_threads([&] {
    if (racers.at(next++).emplace(outbound).next().action == Action::attempt) ++passed;
  });
  EXPECT_EQ(passed, 3);
}

}  // namespace
}  // namespace sluice::test
