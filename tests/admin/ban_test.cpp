#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "redis/node.hpp"
#include "store/memory/memory_store.hpp"
#include "store/redis/redis_store.hpp"
#include "thread/signal.hpp"

// A ban in a limit's own state, in C++ and in Lua, on a manual clock.
namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::Action;
using detail::Charge;
using detail::to_micros;

class OwnBan : public testing::TestWithParam<std::tuple<bool, Algorithm>> {
 protected:
  OwnBan() {
    if (std::get<bool>(GetParam())) {
      store = std::make_shared<detail::redis::RedisStore>(
          store_at(shared<RedisServer>().url()), [](LogLevel, std::string_view) {}, clock);
    } else {
      store = std::make_shared<detail::MemoryStore>(default_max_keys, clock);
    }
    limit_to(3);
  }

  void limit_to(std::int64_t count) {
    const Limit limit{.count = count, .per = 1h, .algorithm = std::get<Algorithm>(GetParam())};
    meter = store->meter({.policy = "p", .identity = "l", .rule = detail::make_rule(limit)});
  }

  Charge act(Action action, Charge charge = {}, Duration ban = {}) {
    detail::Group group;
    group.action = action;
    group.ban_length = to_micros(ban);
    charge.meter = meter.get();
    charge.subject = group.keep("ann");
    group.charges.push_back(charge);
    detail::Signal settled;
    store->settle(group, [&] { settled.raise(); });
    settled.wait();
    EXPECT_FALSE(is_failure(group.status));
    return group.charges.front();
  }
  void ban(Duration length) { EXPECT_FALSE(act(Action::ban, {}, length).reading.fits); }
  /// Zero if the call passes.
  Duration call() {
    const detail::Reading reading = act(Action::spend).reading;
    return detail::as_duration(reading.fits ? 0 : wait(meter->spec().rule, reading, 1));
  }
  int calls_that_pass() {
    int passed = 0;
    while (call() == 0s) ++passed;
    return passed;
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::shared_ptr<detail::Store> store;
  std::shared_ptr<const detail::Meter> meter;
};

TEST_P(OwnBan, EndsWhenItSaysEvenLongAfterThePeriod) {
  EXPECT_EQ(call(), 0s);
  ban(48h);
  EXPECT_EQ(call(), 48h);
  clock->advance(48h - 1us);
  EXPECT_EQ(call(), 1us);
  clock->advance(1us);
  EXPECT_EQ(calls_that_pass(), 3);
}

TEST_P(OwnBan, KeepsWhatWasSpent) {
  EXPECT_EQ(call() + call(), 0s);
  ban(1min);
  EXPECT_EQ(call(), 1min);
  clock->advance(1min);
  EXPECT_EQ(calls_that_pass(), 1);
}

TEST_P(OwnBan, OutlastsRefundsSuccessesAndAnotherCount) {
  const Charge in_flight = act(Action::spend);
  ban(2h);
  act(Action::refund, in_flight);
  act(Action::clear);
  limit_to(50);
  EXPECT_EQ(call(), 2h);
  ban(3h);
  EXPECT_EQ(call(), 3h);
  act(Action::reset);
  EXPECT_EQ(calls_that_pass(), 50);
}

TEST_P(OwnBan, KeepsALongLog) {
  limit_to(200);
  for (int i = 0; i < 150; ++i) {
    ASSERT_EQ(call(), 0s);
    clock->advance(1ms);
  }
  ban(1s);
  const Duration told = call();
  EXPECT_THAT(told, testing::AllOf(testing::Ge(1s), testing::Lt(2s)));
  clock->advance(told);
  EXPECT_EQ(calls_that_pass(), 50);
}

INSTANTIATE_TEST_SUITE_P(
    Stores, OwnBan,
    testing::Combine(testing::Bool(),
                     testing::Values(Algorithm::sliding_window, Algorithm::sliding_log,
                                     Algorithm::fixed_window, Algorithm::token_bucket)));

}  // namespace
}  // namespace sluice::test
