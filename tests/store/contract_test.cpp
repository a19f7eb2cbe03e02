#include <array>
#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "limiter/random_limits.hpp"
#include "store/backend.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr std::array bursting_algorithms{Algorithm::sliding_window, Algorithm::sliding_log,
                                         Algorithm::fixed_window, Algorithm::token_bucket};

TEST_P(StoreContract, ABucketAtRestForTenYearsIsJustFull) {
  const auto policy =
      declare({{.count = 1'000'000, .per = 1s, .algorithm = Algorithm::token_bucket}});
  EXPECT_TRUE(admit(policy));
  clock->advance(days(3650));
  const Permit permit = admit(policy);
  ASSERT_TRUE(permit);
  EXPECT_EQ(permit.quota()->remaining, 999'999);
}

TEST_P(StoreContract, AYearlyLimitStillHoldsOnDay29) {
  for (const Algorithm algorithm : bursting_algorithms) {
    const auto policy = declare({{.count = 5, .per = days(365), .algorithm = algorithm}});
    EXPECT_EQ(passes(policy, 6), 5);
    clock->advance(days(29));
    EXPECT_FALSE(admit(policy));
  }
}

TEST_P(StoreContract, OneADayPassesOnceFromTimeZero) {
  std::vector<Policies::Declared> each;
  each.reserve(all_algorithms.size());
  for (const Algorithm algorithm : all_algorithms)
    each.push_back(declare({{.count = 1, .per = 24h, .algorithm = algorithm}}));
  for (const auto& policy : each) {
    EXPECT_TRUE(admit(policy));
    EXPECT_EQ(admit(policy).rejection().status(), 429);
  }
  clock->advance(24h - 1us);
  for (const auto& policy : each) EXPECT_EQ(admit(policy).rejection().retry_after, 1us);
  clock->advance(1us);
  for (const auto& policy : each) EXPECT_EQ(passes(policy, 2), 1);
}

TEST_P(StoreContract, ParallelCallsAtOneInstantGetExactlyTheCount) {
  for (const Algorithm algorithm : bursting_algorithms) {
    const auto policy = declare({{.count = 10, .per = 1min, .algorithm = algorithm}});
    std::atomic<int> passed = 0;
    std::latch start(100);
    std::vector<std::jthread> threads(100);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        start.arrive_and_wait();
        passed += passes(policy, 1);
      });
    }
    threads.clear();
    EXPECT_EQ(passed, 10);
    clock->advance(1min);
    EXPECT_TRUE(admit(policy));
  }
}

TEST_P(StoreContract, CallbacksGetExactlyTheCount) {
  const auto policy =
      declare({{.count = 70, .per = 1min}, {.key = "global", .count = 100, .per = 1h}});
  const detail::Applied applied{policy.get()};
  std::atomic<int> passed = 0;
  const auto answered = std::make_shared<std::latch>(1000);
  for (int i = 0; i < 1000; ++i) {
    detail::admit_with_callback({&applied, 1}, {.ip = i % 4 == 0 ? ann : bob},
                                [&, answered](Permit permit) {
                                  passed += static_cast<bool>(permit);
                                  answered->count_down();
                                });
  }
  answered->wait();
  EXPECT_EQ(passed, 100);
}

TEST_P(StoreContract, TheLongestWaitIsGivenWithItsMessage) {
  const auto policy = declare({{.count = 1, .per = 1min, .message = "minute"},
                               {.count = 2, .per = 24h, .name = "daily", .message = "day"}});
  EXPECT_TRUE(admit(policy));
  EXPECT_EQ(admit(policy).rejection().message, "minute");
  clock->advance(1min);
  EXPECT_TRUE(admit(policy));
  const Rejection rejection = admit(policy).rejection();
  EXPECT_EQ(rejection.message, "day");
  EXPECT_EQ(rejection.policy, "policy");
  EXPECT_EQ(rejection.limit, "daily");
  EXPECT_EQ(rejection.retry_after, 24h - 1min);
  clock->advance(rejection.retry_after);
  EXPECT_TRUE(admit(policy));
}

TEST_P(StoreContract, ARefusedCallSpendsNothingInEitherOrder) {
  const Limit minute{.count = 1, .per = 1min};
  const Limit day{.count = 10, .per = 24h, .algorithm = Algorithm::token_bucket};
  for (const auto& policy : {declare({minute, day}, "a"), declare({day, minute}, "b")}) {
    EXPECT_EQ(passes(policy, 20), 1);
    int later = 0;
    for (int i = 0; i < 20; ++i) {
      clock->advance(1min);
      later += passes(policy, 1);
    }
    EXPECT_EQ(later, 9);
  }
}

TEST_P(StoreContract, ARefusedAddressDoesNotDrainAGlobalLimit) {
  const auto policy = declare({{.key = "global", .count = 2}, {.key = "ip", .count = 1}});
  EXPECT_EQ(passes(policy, 20), 1);
  EXPECT_TRUE(admit(policy, {.ip = bob}));
  EXPECT_FALSE(admit(policy, {.ip = "203.0.113.7"}));
}

TEST_P(StoreContract, SeveralPoliciesAreOneDecision) {
  for (const Algorithm algorithm : bursting_algorithms) {
    const auto wide = declare({{.count = 5, .per = 1h, .algorithm = algorithm}}, "wide");
    const auto narrow = declare({{.count = 2, .per = 1min, .algorithm = algorithm}}, "narrow");
    const std::array<detail::Applied, 2> both{{{wide.get()}, {narrow.get()}}};
    int passed = 0;
    for (int i = 0; i < 10; ++i)
      passed += static_cast<bool>(detail::admit_blocking(both, {.ip = ann}));
    EXPECT_EQ(passed, 2);
    EXPECT_EQ(passes(wide, 10), 3);
    EXPECT_EQ(detail::admit_blocking(both, {.ip = ann}).rejection().policy, "wide");
  }
}

TEST_P(StoreContract, TheQuotaIsThatOfTheTightestLimit) {
  const auto policy = declare({{.count = 10, .per = 1min}, {.count = 3, .per = 1h}});
  EXPECT_TRUE(admit(policy));
  clock->advance(10s);
  const Quota quota = *admit(policy).quota();
  EXPECT_EQ(quota.limit, 3);
  EXPECT_EQ(quota.remaining, 1);
  EXPECT_EQ(quota.reset, 1h - 10s);
}

TEST_P(StoreContract, ABucketInConstantUseGivesNoSecondBurst) {
  const auto policy =
      declare({{.count = 1, .per = 1min, .algorithm = Algorithm::token_bucket, .burst = 100}});
  int passed = 0;
  for (auto elapsed = 0s; elapsed < 3h; elapsed += 1s) {
    passed += passes(policy, 1);
    clock->advance(1s);
  }
  EXPECT_EQ(passed, 279);
}

TEST_P(StoreContract, AStepOfTheWallClockGrantsNothing) {
  const auto policy = declare({{.count = 4, .per = 1min, .algorithm = Algorithm::token_bucket}});
  EXPECT_EQ(passes(policy, 5), 4);
  clock->set_wall(days(20'000));
  EXPECT_FALSE(admit(policy));
}

TEST_P(StoreContract, AChangedCountKeepsWhatWasSpent) {
  for (const Algorithm algorithm : bursting_algorithms) {
    const auto allowing = [&](std::int64_t count) {
      return declare({{.count = count, .per = 1min, .algorithm = algorithm}});
    };
    EXPECT_EQ(passes(allowing(3), 5), 3);
    clock->advance(1s);
    EXPECT_FALSE(admit(allowing(3)));
    EXPECT_EQ(passes(allowing(5), 5), 2);
    const Permit lowered = admit(allowing(1));
    ASSERT_FALSE(lowered);
    // A bucket first drains to its new size, at the old rate.
    EXPECT_LE(lowered.rejection().retry_after, algorithm == Algorithm::token_bucket ? 2min : 1min);
    clock->advance(lowered.rejection().retry_after);
    EXPECT_EQ(passes(allowing(1), 5), 1);
  }
}

TEST_P(StoreContract, NodesOnOldAndNewRulesTogetherAdmitNoMoreThanTheLooser) {
  for (const Algorithm algorithm : bursting_algorithms) {
    for (const Duration per : {Duration(1h), Duration(1min)}) {
      const std::string name = fmt::format("{}-{}", static_cast<int>(algorithm), per.count());
      const auto before = declare({{.count = 10, .per = 1h, .algorithm = algorithm, .name = name}});
      const auto after = declare({{.count = 3, .per = per, .algorithm = algorithm, .name = name}});
      int passed = 0;
      for (int round = 0; round < 5; ++round) passed += passes(before, 20) + passes(after, 20);
      EXPECT_EQ(passed, 10) << name;
    }
  }
}

TEST_P(StoreContract, ANamedLimitKeepsWhatWasSpentUnderANewPeriod) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::token_bucket}) {
    EXPECT_EQ(passes(declare({{.count = 3, .per = 1min, .algorithm = algorithm, .name = "n"}}), 5),
              3);
    const auto hourly = declare({{.count = 3, .per = 1h, .algorithm = algorithm, .name = "n"}});
    EXPECT_FALSE(admit(hourly));
    clock->advance(10min);
    EXPECT_FALSE(admit(hourly));
  }
}

TEST_P(StoreContract, ALimitIsKnownByWhatItCountsAndNotByItsPlace) {
  const Limit hourly{.count = 2, .per = 1h};
  EXPECT_EQ(passes(declare({hourly}), 1), 1);
  EXPECT_EQ(passes(declare({{.count = 9, .per = 1min}, hourly}), 5), 1);
  EXPECT_EQ(passes(declare({hourly}, "another"), 5), 2);
}

TEST_P(StoreContract, AnyTextIsAKeyOfItsOwn) {
  const auto policy = declare(
      {{.key = "exact(param.a) + exact(param.b)", .count = 1}, {.key = "ip"}}, "短信 {a}:b");
  const std::string huge(100'000, 'x');
  const std::vector<std::pair<std::string, std::string>> values{
      {"a:b", "c"},    {"a", "b:c"}, {"{x}", "}{"},    {"\r\nDEL x", "*"},
      {"你好", "%3A"}, {huge, "1"},  {huge + "y", "1"}};
  for (const auto& [a, b] : values)
    EXPECT_EQ(passes(policy, 2, {.ip = ann, .params = {{"a", a}, {"b", b}}}), 1);
}

// What nginx's limit_req was seen to do. Its `burst=N nodelay` is a bucket of N + 1.
Limit nginx_zone(std::string name, std::int64_t rate, Duration per, std::int64_t burst) {
  return {.count = rate,
          .per = per,
          .algorithm = Algorithm::token_bucket,
          .burst = burst + 1,
          .name = std::move(name)};
}

TEST_P(StoreContract, AgreesWithNginxOnBursts) {
  EXPECT_EQ(passes(declare({nginx_zone("none", 1, 1min, 0)}), 3), 1);
  EXPECT_EQ(passes(declare({nginx_zone("three", 1, 1min, 3)}), 6), 4);
  const auto refilling = declare({nginx_zone("twenty", 10, 1s, 20)});
  EXPECT_EQ(passes(refilling, 22), 21);
  clock->advance(101ms);
  EXPECT_EQ(passes(refilling, 2), 1);
  clock->advance(400ms);
  EXPECT_EQ(passes(refilling, 5), 4);
}

TEST_P(StoreContract, AgreesWithNginxThatARefusalChargesNoZone) {
  const Limit a = nginx_zone("a", 1, 1min, 3);
  EXPECT_EQ(passes(declare({a, nginx_zone("b", 1, 1min, 1)}), 5), 2);
  EXPECT_EQ(passes(declare({a}), 4), 2);
}

TEST_P(StoreContract, AgreesWithNginxOnSpacing) {
  const auto policy = declare({{.count = 10, .per = 1s, .algorithm = Algorithm::leaky_bucket}});
  for (const auto& [at, passed] :
       {std::pair{0ms, 1}, {50ms, 0}, {99ms, 0}, {100ms, 1}, {199ms, 0}, {200ms, 1}}) {
    clock->advance(at - clock->steady());
    EXPECT_EQ(passes(policy, 1), passed) << at.count();
  }
}

TEST_P(StoreContract, OneAMinuteIsSixtySecondsWhereNginxRoundsTo62) {
  const auto policy = declare({nginx_zone("a", 1, 1min, 0)});
  EXPECT_TRUE(admit(policy));
  clock->advance(60s);
  EXPECT_TRUE(admit(policy));
}

}  // namespace
}  // namespace sluice::test
