#include <algorithm>

#include "resilience/outbound_fixture.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using enum AttemptResult;
using Waits = std::vector<Duration>;

constexpr CallOptions safe{.safe_to_repeat = true};

class RetryTest : public OutboundFixture {
 protected:
  /// Of a call whose every attempt ends so. Leaves its last step in `ending`.
  Waits waits(AttemptResult result, const CallOptions& options = safe, Duration retry_after = {}) {
    Waits seen;
    OutboundCall call(outbound, options);
    for (ending = call.next(); ending.action != Action::give_up; ending = call.next()) {
      if (ending.action == Action::attempt) {
        call.report(result, retry_after);
      } else {
        seen.push_back(ending.time);
        clock->advance(ending.time);
      }
    }
    return seen;
  }

  Step ending;
};

TEST_F(RetryTest, BacksOffUpToTheCapForSoManyAttemptsInTotal) {
  configure({.retry = Retry{.attempts = 5, .factor = 3, .max_backoff = 1s, .jitter = 0}});
  EXPECT_EQ(waits(failed), (Waits{50ms, 150ms, 450ms, 1s}));
  EXPECT_EQ(ending.why, GiveUp::failed);
}

TEST_F(RetryTest, JitterSpreadsWaitsOverItsRange) {
  configure({.retry = Retry{.attempts = 2, .backoff = 100ms, .budget = 1}});
  Waits seen;
  seen.reserve(100);
  for (int i = 0; i < 100; ++i) seen.push_back(waits(failed).at(0));
  std::ranges::sort(seen);
  EXPECT_GE(seen.front(), 50ms);
  EXPECT_LT(seen[10], 60ms);
  EXPECT_GT(seen[90], 90ms);
  EXPECT_LE(seen.back(), 100ms);
}

TEST_F(RetryTest, RepeatsAnUnsafeCallOnlyIfItWasNeverSent) {
  configure({.retry = Retry{}});
  EXPECT_EQ(waits(failed, {}), Waits());
  EXPECT_EQ(waits(timed_out, {}), Waits());
  EXPECT_EQ(ending.why, GiveUp::timed_out);
  EXPECT_EQ(waits(not_sent, {}).size(), 2);
  EXPECT_EQ(waits(timed_out, safe).size(), 2);

  const auto call = begin(safe);
  call->forbid_repeat();
  call->report(failed);
  EXPECT_EQ(call->next().action, Action::give_up);
}

TEST_F(RetryTest, AskingEarlyGivesTheRestOfTheWait) {
  configure({.retry = Retry{.jitter = 0}});
  const auto call = begin(safe);
  call->report(failed);
  EXPECT_EQ(call->next().time, 50ms);
  clock->advance(50ms - 1us);
  EXPECT_EQ(call->next().time, 1us);
  clock->advance(1us);
  EXPECT_EQ(call->next().action, Action::attempt);
  call->report(success);
  call->report(failed);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(call->next().action, Action::done);
  EXPECT_EQ(call->attempts(), 2);
}

TEST_F(RetryTest, AnOutageAddsOnlyTheBudgetToTheLoad) {
  configure({.retry = Retry{.budget = 0.1, .budget_burst = 4}});
  calls(1000, success);
  std::size_t retries = 0;
  for (int i = 0; i < 101; ++i) retries += waits(failed).size();
  EXPECT_EQ(retries, 4 + 10);
  calls(20, success);
  EXPECT_EQ(waits(failed).size(), 2);
}

TEST_F(RetryTest, WaitsAsLongAsAskedOrGivesUp) {
  configure({.retry = Retry{.attempts = 2, .max_backoff = 2s, .jitter = 0}});
  EXPECT_EQ(waits(failed, safe, 1ms), Waits{50ms});
  EXPECT_EQ(waits(failed, safe, 2s), Waits{2s});
  EXPECT_EQ(waits(failed, safe, 2s + 1us), Waits());
  EXPECT_EQ(ending.time, 2s + 1us);
  EXPECT_EQ(waits(failed, safe, Duration::max()), Waits());
  EXPECT_EQ(waits(failed, {.safe_to_repeat = true, .deadline = 1s}, 1s), Waits());
}

TEST_F(RetryTest, AttemptsGetWhatIsLeftOfTheDeadline) {
  configure({.deadline = 1s, .timeout = 600ms, .retry = Retry{.jitter = 0}});
  OutboundCall call(outbound, {.safe_to_repeat = true, .deadline = 1h});
  EXPECT_EQ(call.next().time, 600ms);
  clock->advance(600ms);
  call.report(timed_out);
  clock->advance(call.next().time);
  EXPECT_EQ(call.next().time, 350ms);
  clock->advance(350ms);
  call.report(failed);
  EXPECT_EQ(call.next().why, GiveUp::timed_out);
}

TEST_F(RetryTest, NothingIsSentAfterTheDeadline) {
  configure({});
  const Step step = OutboundCall(outbound, {.deadline = -1s}).next();
  EXPECT_EQ(step.action, Action::give_up);
  EXPECT_EQ(step.why, GiveUp::timed_out);
  EXPECT_EQ(OutboundCall(outbound).next().time, Duration::max());
}

TEST_F(RetryTest, StopsWithTheDependencysOwnFailureOnceTheBreakerOpens) {
  configure({.retry = Retry{.attempts = 10}, .breaker = Breaker{.failure_count = 2}});
  EXPECT_EQ(waits(failed).size(), 1);
  EXPECT_EQ(ending.why, GiveUp::failed);
  EXPECT_EQ(waits(failed), Waits());
  EXPECT_EQ(ending.why, GiveUp::breaker_open);
}

TEST_F(RetryTest, EveryAttemptSpendsTheLimit) {
  configure({.retry = Retry{.jitter = 0}, .limit = Limit{.count = 2, .per = 1s}});
  EXPECT_EQ(waits(failed), (Waits{50ms, 100ms}));
  EXPECT_EQ(ending.why, GiveUp::limited);
  EXPECT_EQ(ending.time, 850ms);
}

TEST_F(RetryTest, AnOpenBreakerSpendsNothingOfTheLimit) {
  configure({.breaker = Breaker{.failure_count = 1}, .limit = Limit{.count = 2, .per = 1h}});
  calls(1, failed);
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(refusal());
  clock->advance(5s);
  calls(1, success);
}

TEST_F(RetryTest, ReadsRetryAfterInSecondsOrAsADate) {
  configure({});
  clock->set_wall(784'111'777s - 1500ms);
  EXPECT_EQ(outbound.read_retry_after(" 120 "), 120s);
  EXPECT_EQ(outbound.read_retry_after("99999999999999999999999"), std::chrono::days(365));
  for (const char* date : {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                           "Sun Nov  6 08:49:37 1994"})
    EXPECT_EQ(outbound.read_retry_after(date), 1500ms) << date;
  EXPECT_EQ(outbound.read_retry_after("Sat, 05 Nov 1994 08:49:37 GMT"), 0s);
  EXPECT_GT(outbound.read_retry_after("Fri, 31 Dec 9999 23:59:59 GMT"), std::chrono::days(364));
  for (const char* bad : {"", "-1", "1.5", "soon", "Sun, 06 Nov", "Sun, 06 Nov 1994 08:49:37 CET"})
    EXPECT_EQ(outbound.read_retry_after(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace sluice::test
