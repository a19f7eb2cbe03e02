#include <vector>

#include <gmock/gmock.h>

#include "store/backend.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::sys_days;

constexpr std::array bursting{Algorithm::sliding_window, Algorithm::fixed_window,
                              Algorithm::token_bucket};

int attempts(const Policies::Declared& policy, int calls, Outcome outcome,
             const Call& call = {.ip = ann}) {
  int passed = 0;
  for (int i = 0; i < calls; ++i) passed += attempt(policy, outcome, call) == 200;
  return passed;
}

TEST_P(StoreContract, FailuresAreReservedFirstAndSuccessesGivenBack) {
  for (const Algorithm algorithm : bursting) {
    const auto policy =
        declare({{.count = 3, .per = 1h, .algorithm = algorithm, .counts = Counts::failures}});
    std::array parallel{admit(policy), admit(policy), admit(policy)};
    EXPECT_FALSE(admit(policy).rejection().trigger);
    parallel[0].finish(Outcome::success);
    parallel[1].finish(Outcome::unknown);
    parallel[2].finish(Outcome::failure);
    EXPECT_EQ(attempts(policy, 20, Outcome::success), 20);
    EXPECT_EQ(attempts(policy, 5, Outcome::failure), 1);
  }
}

TEST_P(StoreContract, SuccessesAreCountedAndFailuresGivenBack) {
  const auto policy = declare({{.count = 2, .counts = Counts::successes}});
  EXPECT_EQ(attempts(policy, 5, Outcome::failure), 5);
  EXPECT_EQ(attempts(policy, 5, Outcome::success), 2);
}

TEST_P(StoreContract, ALateRefundGoesToTheWindowThatWasCharged) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::fixed_window}) {
    const auto policy =
        declare({{.count = 2, .per = 10s, .algorithm = algorithm, .counts = Counts::failures}});
    EXPECT_EQ(attempt(policy, Outcome::failure), 200);
    clock->advance(9s);
    Permit slow = admit(policy);
    clock->advance(2s);
    Permit early = admit(policy);
    slow.finish(Outcome::success);
    early.finish(Outcome::failure);
    clock->advance(1s);
    EXPECT_EQ(1 + attempts(policy, 3, Outcome::failure), 2);
  }
}

TEST_P(StoreContract, ASuccessMayClearItsKeysFailures) {
  const auto policy = declare({{.key = "user",
                                .count = 3,
                                .counts = Counts::failures,
                                .clear_on_success = true,
                                .ban = Ban{}}});
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(attempts(policy, 2, Outcome::failure, {.user = "ann"}), 2);
    EXPECT_EQ(attempt(policy, Outcome::success, {.user = "ann"}), 200);
  }
  EXPECT_EQ(attempts(policy, 5, Outcome::failure, {.user = "ann"}), 3);
}

TEST_P(StoreContract, OnlySettledFailuresBanAndAThirtyDayBanHoldsOnDay29) {
  const auto policy =
      declare({{.count = 2, .per = 10min, .counts = Counts::failures, .ban = Ban{days(30)}}});
  std::array parallel{admit(policy), admit(policy)};
  EXPECT_EQ(admit(policy).rejection().retry_after, 10min);
  parallel[0].finish(Outcome::failure);
  parallel[1].finish(Outcome::unknown);
  EXPECT_EQ(admit(policy).rejection().retry_after, 10min);
  clock->advance(10min);
  EXPECT_EQ(attempts(policy, 5, Outcome::failure), 2);
  clock->advance(days(29));
  const Permit banned = admit(policy);
  EXPECT_EQ(banned.rejection().retry_after, 24h);
  EXPECT_EQ(banned.quota()->remaining, 0);
  EXPECT_TRUE(admit(policy, {.ip = bob}));
  clock->advance(24h);
  EXPECT_TRUE(admit(policy));
}

TEST_P(StoreContract, BansGrowOnRepeatsUpToTheirCapAndAreForgotten) {
  const auto policy =
      declare({{.count = 1, .per = 1s, .ban = Ban{.duration = 1min, .factor = 3, .max = 5min}}});
  for (const Duration length : {1min, 3min, 5min, 5min}) {
    EXPECT_TRUE(admit(policy));
    const Rejection rejection = admit(policy).rejection();
    EXPECT_EQ(rejection.retry_after, length);
    EXPECT_FALSE(rejection.trigger);
    EXPECT_EQ(admit(policy).rejection().retry_after, length);
    clock->advance(length - 1us);
    EXPECT_EQ(admit(policy).rejection().retry_after, 1us);
    clock->advance(1us);
  }
  clock->advance(5min);
  EXPECT_TRUE(admit(policy));
  EXPECT_EQ(admit(policy).rejection().retry_after, 1min);
}

TEST_P(StoreContract, ADryRunVetoesNothingAndSaysWhatItWouldRefuse) {
  const auto policy =
      declare({{.count = 1, .name = "trial", .dry_run = true}, {.count = 3, .per = 1h}});
  EXPECT_THAT(admit(policy).dry_run(), testing::IsEmpty());
  const Permit second = admit(policy);
  EXPECT_THAT(second.dry_run(), testing::ElementsAre("policy/trial"));
  EXPECT_EQ(second.quota()->limit, 3);
  EXPECT_EQ(passes(policy, 5), 1);
  EXPECT_FALSE(admit(declare({{.count = 1, .name = "trial"}}))) << "promoted, it keeps its counts";
}

TEST_P(StoreContract, ADryRunNamesItselfWhenItCannotReadItsKey) {
  const auto policy = declare({{.key = "param.a", .name = "trial", .dry_run = true}});
  EXPECT_THAT(admit(policy, {.params = {{"a", "1"}, {"a", "2"}}}).dry_run(),
              testing::ElementsAre("policy/trial"));
}

TEST_P(StoreContract, OverridesNameCallersHoweverTheyAreSpelt) {
  const auto policy = declare({{.key = "phone(param.mobile)",
                                .count = 1,
                                .algorithm = Algorithm::token_bucket,
                                .overrides = {{"138 0000 0000", 4}}}});
  EXPECT_EQ(passes(policy, 9, {.params = {{"mobile", "+8613800000000"}}}), 4);
  EXPECT_EQ(passes(policy, 9, {.params = {{"mobile", "13900000000"}}}), 1);
}

TEST_P(StoreContract, CostsMultiplyAndAnImpossibleOneSpendsNothing) {
  const auto policy = declare({{.count = 10, .cost = 2}});
  for (const std::int64_t cost : {std::int64_t{0}, std::int64_t{6}, INT64_MAX}) {
    EXPECT_EQ(admit(policy, {.ip = ann, .cost = cost}).rejection().retry_after, 0s);
  }
  EXPECT_EQ(admit(policy, {.ip = ann, .cost = 3}).quota()->remaining, 4);
  EXPECT_EQ(passes(policy, 5), 2);
}

TEST_P(StoreContract, AnAlignedWindowFollowsTheCalendarThroughClockChanges) {
  using namespace std::chrono;
  // The clock changes are past ones, which no new tzdata moves.
  const std::vector<std::tuple<std::string, Duration, sys_seconds, Duration>> cases{
      {"Asia/Shanghai", 24h, sys_days(2027y / 1 / 2) + 15h + 59min, 1min},
      {"Europe/Berlin", 24h, sys_days(2025y / 3 / 29) + 23h, 23h},
      {"Europe/Berlin", 24h, sys_days(2025y / 10 / 25) + 22h, 25h},
      {"Europe/Berlin", 1h, sys_days(2025y / 10 / 26) + 30min, 30min},
      {"Asia/Kolkata", 1h, sys_days(2027y / 1 / 2), 30min},
      // Midnight does not exist there on that day.
      {"America/Havana", 24h, sys_days(2025y / 3 / 9) + 4h, 1h},
      {"UTC", days(7), sys_days(2027y / 1 / 2), 48h},
  };
  for (const auto& [zone, per, now, left] : cases) {
    clock->advance(days(30));
    clock->set_wall(now.time_since_epoch());
    const auto policy =
        declare({{.count = 2, .per = per, .algorithm = Algorithm::fixed_window, .align = zone}});
    EXPECT_EQ(passes(policy, 3), 2);
    EXPECT_EQ(admit(policy).rejection().retry_after, left) << zone;
    clock->advance(left - 1us);
    EXPECT_FALSE(admit(policy));
    clock->advance(1us);
    EXPECT_EQ(passes(policy, 3), 2);
  }
}

}  // namespace
}  // namespace sluice::test
