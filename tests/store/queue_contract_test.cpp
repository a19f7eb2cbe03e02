#include <vector>

#include <gmock/gmock.h>

#include "store/backend.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

bool is_ready(const std::future<Permit>& permit) {
  return permit.wait_for(0s) == std::future_status::ready;
}

/// Makes calls at one instant, and moves the clock by `step` until all are answered. For each, how
/// many milliseconds it waited, or -1 if it was refused.
std::vector<int> waits(const Policies::Declared& policy, int calls, ManualClock& clock,
                       Duration step) {
  std::vector<std::future<Permit>> answers;
  for (int i = 0; i < calls; ++i) {
    const std::int64_t before = policy->waiting;
    answers.push_back(admit_later(policy));
    EXPECT_TRUE(wait_until([&] { return is_ready(answers.back()) || policy->waiting > before; }));
  }
  detail::Scheduler& scheduler = policy->runtime().scheduler;
  std::vector<int> waited(calls, -2);
  for (Duration elapsed{}; std::ranges::count(waited, -2) > 0 && elapsed < 1min;
       elapsed += step, clock.advance(step)) {
    // The scheduler runs its work in order, so all that is due has run when this has.
    std::promise<void> caught_up;
    scheduler.at(scheduler.now(), [&] { caught_up.set_value(); });
    caught_up.get_future().wait();
    for (int i = 0; i < calls; ++i) {
      if (answers[i].valid() && is_ready(answers[i]))
        waited[i] = answers[i].get() ? static_cast<int>(elapsed / 1ms) : -1;
    }
  }
  return waited;
}

TEST_P(StoreContract, AQueueAgreesWithNginxsBurstAndDelay) {
  const Limit burst3{
      .count = 2, .per = 1s, .algorithm = Algorithm::leaky_bucket, .max_wait = 1500ms};
  EXPECT_THAT(waits(declare({burst3}), 6, *clock, 100ms), ElementsAre(0, 500, 1000, 1500, -1, -1));
  const Limit burst4_delay2{
      .count = 2, .per = 1s, .algorithm = Algorithm::token_bucket, .burst = 3, .max_wait = 1s};
  EXPECT_THAT(waits(declare({burst4_delay2}), 7, *clock, 100ms),
              ElementsAre(0, 0, 0, 500, 1000, -1, -1));
  const Limit fast{.count = 10,
                   .per = 1s,
                   .algorithm = Algorithm::leaky_bucket,
                   .name = "fast",
                   .max_wait = 500ms};
  EXPECT_THAT(waits(declare({fast, burst3}, "two"), 3, *clock, 100ms), ElementsAre(0, 500, 1000));
}

TEST_P(StoreContract, AWindowQueuesCallsIntoItsLaterSpans) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::fixed_window}) {
    const auto policy = declare({{.count = 2, .per = 1s, .algorithm = algorithm, .max_wait = 2s}});
    EXPECT_TRUE(admit(policy));
    clock->advance(300ms);
    const int second = algorithm == Algorithm::fixed_window ? 700 : 1000;
    EXPECT_THAT(waits(policy, 6, *clock, 100ms),
                ElementsAre(0, 700, second, 1700, second + 1000, -1));
  }
}

TEST_P(StoreContract, AColdBucketStartsAtAThirdOfItsRateAndCoolsAgain) {
  const auto policy =
      declare({{.count = 10, .per = 1s, .algorithm = Algorithm::leaky_bucket, .warm_up = 5s}});
  const auto spacing = [&] {
    EXPECT_TRUE(admit(policy));
    const Duration wait = admit(policy).rejection().retry_after;
    clock->advance(wait);
    return wait;
  };
  Duration last = spacing();
  EXPECT_EQ(last, 300ms);
  while (clock->steady() < 5s) {
    const Duration next = spacing();
    EXPECT_LT(next, last);
    last = next;
  }
  EXPECT_EQ(spacing(), 100ms);
  clock->advance(1min);
  EXPECT_EQ(spacing(), 300ms);
}

TEST_P(StoreContract, ACapOnCallsInFlightIsForEachKeyAndItsRefusalsSpendNothing) {
  for (const bool shared : {false, true}) {
    const auto policy =
        policies.declare({.limits = {{.count = 3}},
                          .idempotent = Idempotent{.window = 1h},
                          .concurrency = Concurrency{.key = "ip", .max = 2, .shared = shared}},
                         shared ? "a" : "b");
    std::array running{admit(policy, {.ip = ann, .user = "1"}),
                       admit(policy, {.ip = ann, .user = "2"})};
    const Rejection third = admit(policy, {.ip = ann, .user = "3"}).rejection();
    EXPECT_EQ(third.status(), 503);
    EXPECT_EQ(third.trigger, Trigger::overload);
    EXPECT_TRUE(admit(policy, {.ip = bob}));
    running[0].finish(Outcome::success);
    EXPECT_TRUE(admit(policy, {.ip = ann, .user = "3"}));
  }
}

TEST_P(StoreContract, ACallWaitsForAPlaceUntilOneIsFreeOrItsTimeIsUp) {
  for (const bool shared : {false, true}) {
    const Policy given{.concurrency = Concurrency{.max = 1, .wait = 1s, .shared = shared}};
    Permit first = admit(policies.declare(given));
    const auto reloaded = policies.declare(given);
    auto second = admit_later(reloaded);
    ASSERT_TRUE(wait_until([&] { return reloaded->waiting == 1; }));
    auto third = admit_later(reloaded);
    ASSERT_TRUE(wait_until([&] { return reloaded->waiting == 2; }));
    first.finish(Outcome::success);
    const Permit running = second.get();
    EXPECT_TRUE(running);
    clock->advance(1s);
    EXPECT_EQ(status(third.get()), 503);
  }
}

}  // namespace
}  // namespace sluice::test
