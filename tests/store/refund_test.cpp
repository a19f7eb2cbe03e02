#include <gtest/gtest.h>

#include "store/groups.hpp"
#include "store/memory/memory_store.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::Action;
using detail::Charge;

class Refund : public testing::Test {
 protected:
  void limit(Algorithm algorithm) {
    meter = meter_for(store, {.count = 10, .per = 10s, .algorithm = algorithm});
  }
  Charge spend(std::int64_t cost) {
    return settle(store, Action::spend, {.meter = meter.get(), .cost = cost});
  }
  void refund(const Charge& charge) { settle(store, Action::refund, charge); }
  std::int64_t remaining() {
    return quota(meter->spec().rule, settle(store, Action::look, {.meter = meter.get()}).reading)
        .remaining;
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  detail::MemoryStore store{100, clock};
  std::shared_ptr<const detail::Meter> meter;
};

TEST_F(Refund, GoesToTheCellThatWasCharged) {
  limit(Algorithm::sliding_log);
  spend(1);
  clock->advance(2s);
  const Charge middle = spend(3);
  clock->advance(2s);
  spend(2);
  refund(middle);
  EXPECT_EQ(remaining(), 7);
  clock->advance(8s);
  EXPECT_EQ(remaining(), 8);
  clock->advance(2s);
  EXPECT_EQ(remaining(), 10);
}

TEST_F(Refund, OfALapsedChargeGivesNothingToTheNextWindow) {
  for (const Algorithm algorithm : {Algorithm::fixed_window, Algorithm::sliding_window}) {
    limit(algorithm);
    const Charge old = spend(4);
    clock->advance(10s);
    spend(10);
    refund(old);
    EXPECT_EQ(remaining(), 0);
    clock->advance(10s);
  }
}

TEST_F(Refund, OfItsOnlyChargeLeavesAFixedWindowUnopened) {
  limit(Algorithm::fixed_window);
  refund(spend(1));
  clock->advance(9s);
  spend(10);
  clock->advance(9s);
  EXPECT_EQ(remaining(), 0);
}

TEST_F(Refund, OfATurnInAQueueIsOnlyForItsLast) {
  meter = meter_for(store,
                    {.count = 1, .per = 1s, .algorithm = Algorithm::leaky_bucket, .max_wait = 9s});
  const std::array turns{spend(1), spend(1), spend(1), spend(1)};
  refund(turns[1]);
  refund(turns[3]);
  EXPECT_EQ(delay(meter->spec().rule, spend(1).reading), 3'000'000);
}

TEST_F(Refund, ToABucketLeavesOutWhatTimeHasRefilled) {
  limit(Algorithm::token_bucket);
  const Charge first = spend(4);
  clock->advance(3s);
  spend(9);
  refund(first);
  EXPECT_EQ(remaining(), 1);
}

TEST_F(Refund, ToABucketIsNotRoundedUp) {
  meter = meter_for(store, {.count = 3, .per = 1s, .algorithm = Algorithm::token_bucket});
  const Charge first = spend(1);
  clock->advance(100ms);
  spend(1);
  refund(first);
  clock->advance(333'333us);
  EXPECT_EQ(remaining(), 2);
  clock->advance(1us);
  EXPECT_EQ(remaining(), 3);
}

TEST_F(Refund, ToABucketIsWholeIfNoTimeHasPassed) {
  meter = meter_for(store, {.count = 3, .per = 1s, .algorithm = Algorithm::token_bucket});
  const std::array charges{spend(1), spend(1), spend(1)};
  std::int64_t expected = 0;
  for (const Charge& charge : charges) {
    refund(charge);
    EXPECT_EQ(remaining(), ++expected);
  }
}

}  // namespace
}  // namespace sluice::test
