#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/dependency.hpp>
#include <sluice/engine.hpp>
#include <sluice/error.hpp>

#include "support/wait_until.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr CallOptions safe{.safe_to_repeat = true};

int broken() { throw std::domain_error("down"); }

class DependencyTest : public testing::Test {
 protected:
  Dependency make(DependencyOptions options = {}) {
    options.clock = clock;
    options.retry->jitter = 0;
    return Dependency(options);
  }

  /// Moves the clock on until `call`, which blocks, returns.
  template <class Blocking>
  auto ticking(Blocking call) {
    auto result = std::async(std::launch::async, call);
    while (result.wait_for(1ms) != std::future_status::ready) clock->advance(10ms);
    return result.get();
  }

  /// Starts a call whose attempts the test ends.
  std::future<Answer<int>> start(const Dependency& dependency, const CallOptions& options = {},
                                 const Call& keys = {}) {
    const auto answer = std::make_shared<std::promise<Answer<int>>>();
    auto future = answer->get_future();
    dependency.call_async<int>(
        [this](const AsyncAttempt<int>& attempt) {
          attempts.at(begun) = attempt;
          ++begun;
        },
        [answer](Answer<int> result) { answer->set_value(std::move(result)); }, options, keys);
    return future;
  }

  /// Waits for it to begin.
  AsyncAttempt<int> attempt(std::size_t number) {
    EXPECT_TRUE(test::wait_until([&] { return begun >= number; }));
    return attempts.at(number - 1).value();
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::array<std::optional<AsyncAttempt<int>>, 4> attempts;
  std::atomic<std::size_t> begun = 0;
};

TEST_F(DependencyTest, GivesTheValueOrTheFallback) {
  const Dependency prices = make();
  EXPECT_EQ(prices.call([] { return 7; }).value_or(0), 7);
  EXPECT_EQ(*prices.call([] { return std::make_unique<int>(7); }).value(), 7);
  EXPECT_TRUE(prices.call([] {}));
  EXPECT_EQ(prices.call(broken).value_or(1), 1);
  EXPECT_EQ(prices.call(broken).or_else([] { return 2; }), 2);
  EXPECT_EQ(prices.call(broken).or_else([](const CallFailure& why) { return why.error ? 3 : 0; }),
            3);
  EXPECT_THROW(prices.call(broken).value(), std::domain_error);
}

TEST_F(DependencyTest, RetriesOnlyWhenToldThatItIsSafe) {
  const Dependency flaky = make();
  const auto third_time = [](Attempt& run) { return run.number() < 3 ? broken() : 7; };
  EXPECT_EQ(flaky.call(third_time).failure().attempts, 1);
  EXPECT_EQ(ticking([&] { return flaky.call(third_time, safe).value(); }), 7);
  EXPECT_GE(clock->steady(), 150ms);
}

TEST_F(DependencyTest, ExceptionsOpenTheBreakerAndThenNothingRuns) {
  std::vector<BreakerState> changes;
  const Dependency down =
      make({.on_breaker_change = [&](BreakerState state) { changes.push_back(state); }});
  for (int i = 0; i < 20; ++i) EXPECT_EQ(down.call(broken).failure().why, GiveUp::failed);
  EXPECT_EQ(changes, std::vector{BreakerState::open});
  EXPECT_EQ(to_string(down.breaker_state()), "open");
  const auto answer = down.call([] { FAIL(); });
  EXPECT_EQ(answer.failure().why, GiveUp::breaker_open);
  EXPECT_EQ(answer.failure().retry_after, 5s);
  EXPECT_THROW(answer.value(), CallError);
}

TEST_F(DependencyTest, WorkMayJudgeItsOwnAttempt) {
  const Dependency api = make({.breaker = Breaker{.failure_count = 1}});
  const auto not_found = [](Attempt& run) {
    run.report(AttemptResult::success);
    return broken();
  };
  EXPECT_THROW((void)api.call(not_found, safe), std::domain_error);
  const auto busy = api.call([&](Attempt& run) {
    run.report(AttemptResult::failed, api.read_retry_after("30").value());
    return 503;
  });
  EXPECT_EQ(busy.failure().why, GiveUp::failed);
  EXPECT_EQ(busy.failure().retry_after, 30s);
  EXPECT_EQ(api.breaker_state(), BreakerState::open);
}

TEST_F(DependencyTest, BlockingWorkIsToldItsTimeAndALateValueIsKept) {
  const Dependency slow = make({.deadline = 2s});
  const auto overrun = [&](Attempt& run) {
    clock->advance(3s);
    return run.timeout();
  };
  EXPECT_EQ(slow.call(overrun).value(), 2s);
  const auto overrun_and_fail = [&](Attempt& run) {
    overrun(run);
    broken();
  };
  const auto answer = slow.call(overrun_and_fail, safe);
  EXPECT_EQ(answer.failure().why, GiveUp::timed_out);
  EXPECT_EQ(answer.failure().attempts, 1);
}

TEST_F(DependencyTest, ALimitRefusesWithoutTrippingTheBreaker) {
  const Dependency api =
      make({.breaker = Breaker{.failure_count = 1}, .limit = Limit{.count = 1, .per = 1s}});
  EXPECT_TRUE(api.call([] {}));
  for (int i = 0; i < 2; ++i) EXPECT_EQ(api.call([] {}, safe).failure().why, GiveUp::limited);
}

TEST_F(DependencyTest, DependenciesShareAGuardsKeyedLimit) {
  Engine engine({.clock = clock});
  const Guard guard = engine.guard("sms", {.limits = {{.key = "param.to", .count = 1}}});
  const DependencyOptions options{.breaker = Breaker{.failure_count = 1}, .guard = guard};
  const Dependency one = make(options);
  const Dependency other = make(options);
  EXPECT_TRUE(one.call([] {}, {}, {.params = {{"to", "a"}}}));
  const CallFailure refused = other.call([] { FAIL(); }, safe, {.params = {{"to", "a"}}}).failure();
  EXPECT_EQ(refused.why, GiveUp::limited);
  EXPECT_EQ(refused.attempts, 0);
  EXPECT_EQ(refused.retry_after, 1min);
  EXPECT_EQ(refused.rejection.value().policy, "sms");
  EXPECT_TRUE(other.call([] {}, {}, {.params = {{"to", "b"}}}));
  EXPECT_THROW(make({.limit = Limit{}, .guard = guard}), ConfigError);
}

TEST_F(DependencyTest, AnAsyncRetryAsksTheGuardWithItsOwnCopyOfTheKeys) {
  Engine engine({.clock = clock});
  const Dependency api =
      make({.guard = engine.guard("sms", {.limits = {{.key = "param.to", .count = 1}}})});
  std::string to = "a";
  auto answer = start(api, safe, {.params = {{"to", to}}});
  to = "b";
  attempt(1).fail();
  clock->advance(50ms);
  EXPECT_EQ(answer.get().failure().why, GiveUp::limited);
}

TEST_F(DependencyTest, EachAttemptFreesTheGuardsLockBeforeTheNext) {
  Engine engine({.clock = clock});
  const Dependency api = make({.guard = engine.guard("stock", {.lock = Lock{.wait = 0s}})});
  auto answer = start(api, safe);
  EXPECT_EQ(api.call([] {}).failure().rejection.value().reason, Reason::locked);
  attempt(1).fail();
  clock->advance(50ms);
  attempt(2).succeed(2);
  EXPECT_EQ(answer.get().value(), 2);
  EXPECT_EQ(api.call(broken).failure().why, GiveUp::failed);
  EXPECT_TRUE(api.call([] {}));
}

TEST_F(DependencyTest, TheDeadlineCutsShortAWaitAtTheGuard) {
  Engine engine({.clock = clock});
  const Guard guard = engine.guard("stock", {.lock = Lock{.lease = 1h, .wait = 1h}});
  const Dependency api =
      make({.deadline = 100ms, .breaker = Breaker{.failure_count = 1}, .guard = guard});
  Permit holder = guard.admit({});
  auto answer = start(api);
  const CallFailure blocking = ticking([&] { return api.call([] { FAIL(); }).failure(); });
  for (const CallFailure& failure : {blocking, answer.get().failure()}) {
    EXPECT_EQ(failure.why, GiveUp::timed_out);
    EXPECT_EQ(failure.attempts, 0);
  }
  EXPECT_EQ(api.breaker_state(), BreakerState::closed);
  // The lock comes to the two that left, and they hand it on.
  holder.finish(Outcome::success);
  EXPECT_TRUE(ticking([&] { return static_cast<bool>(guard.admit({})); }));
  EXPECT_EQ(begun, 0);
}

TEST_F(DependencyTest, AnAsyncCallRetriesAndOutlivesItsDependency) {
  auto answer = start(make(), safe);
  attempt(1).fail(AttemptResult::failed, 1s);
  clock->advance(1s - 1us);
  EXPECT_EQ(answer.wait_for(10ms), std::future_status::timeout);
  EXPECT_EQ(begun, 1);
  clock->advance(1us);
  EXPECT_EQ(attempt(2).number(), 2);
  attempt(1).succeed(1);
  attempt(2).succeed(2);
  attempt(2).succeed(3);
  EXPECT_EQ(answer.get().value(), 2);
}

TEST_F(DependencyTest, TheDeadlineEndsAnAsyncAttemptThatHangs) {
  const Dependency api = make({.deadline = 1s, .breaker = Breaker{.failure_count = 1}});
  auto answer = start(api, safe);
  clock->advance(1s - 1us);
  EXPECT_EQ(answer.wait_for(10ms), std::future_status::timeout);
  EXPECT_FALSE(attempt(1).is_over());
  clock->advance(1us);
  EXPECT_EQ(answer.get().failure().why, GiveUp::timed_out);
  EXPECT_TRUE(attempt(1).is_over());
  attempt(1).succeed(1);
  EXPECT_EQ(api.breaker_state(), BreakerState::open);
}

TEST_F(DependencyTest, AnAsyncAttemptThatTimesOutIsRepeated) {
  std::promise<int> answer;
  make({.timeout = 100ms})
      .call_async<int>(
          [this](const AsyncAttempt<int>& run) {
            if (run.number() == 1) attempts[0] = run;
            if (run.number() == 2) run.succeed(2);
          },
          [&](const Answer<int>& result) { answer.set_value(result.value_or(0)); }, safe);
  EXPECT_EQ(attempts[0]->timeout(), 100ms);
  EXPECT_EQ(ticking([&] { return answer.get_future().get(); }), 2);
  EXPECT_GE(clock->steady(), 150ms);
}

TEST_F(DependencyTest, ADroppedAsyncAttemptEndsTheCallAndFreesItsProbe) {
  const Dependency api = make({.breaker = Breaker{.failure_count = 1}});
  EXPECT_FALSE(api.call(broken));
  clock->advance(5s);
  auto answer = start(api);
  attempts[0].reset();
  EXPECT_EQ(answer.get().failure().why, GiveUp::abandoned);
  EXPECT_TRUE(api.call([] {}));
}

TEST_F(DependencyTest, AnExceptionFromBeginIsAFailure) {
  std::optional<Answer<std::monostate>> answer;
  make().call_async([](const AsyncAttempt<>&) { broken(); },
                    [&](Answer<std::monostate> result) { answer = std::move(result); });
  EXPECT_THROW(answer.value().value(), std::domain_error);
}

TEST(DependencyOnTheSystemClock, AnswersOnceWhenSuccessRacesTheDeadline) {
  constexpr int calls = 200;
  const auto answers = std::make_shared<std::atomic<int>>(0);
  const Dependency api({.deadline = 1ms, .breaker = std::nullopt});
  std::vector<std::jthread> workers;
  for (int i = 0; i < calls; ++i) {
    api.call_async(
        [&](const AsyncAttempt<>& attempt) {
          workers.emplace_back([attempt, i] {
            std::this_thread::sleep_for(10us * i);
            attempt.succeed();
          });
        },
        [answers](const Answer<std::monostate>&) { ++*answers; });
  }
  workers.clear();
  EXPECT_TRUE(test::wait_until([&] { return answers.use_count() == 1; }));
  EXPECT_EQ(*answers, calls);
}

}  // namespace
}  // namespace sluice
