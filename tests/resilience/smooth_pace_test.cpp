#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/smooth_limiter.hpp>

// Down to the marked line, the waits are those of Guava 31.1's RateLimiter.
namespace sluice {
namespace {

using namespace std::chrono_literals;
/// In microseconds.
using Waits = std::vector<std::int64_t>;

/// A limiter whose one caller sits out each wait.
struct Paced {
  explicit Paced(double rate, const SmoothOptions& options = {})
      : limiter(rate, {options.warm_up, options.cold_factor, clock}) {}

  void rest(Duration time) const { clock->advance(time); }

  Waits take(const std::vector<std::int64_t>& sizes) {
    Waits waits;
    for (const std::int64_t permits : sizes) {
      const Duration wait = limiter.reserve(permits);
      rest(wait);
      waits.push_back(wait / 1us);
    }
    return waits;
  }

  Waits singles(std::size_t count) { return take(std::vector<std::int64_t>(count, 1)); }

  std::optional<Duration> try_take(std::int64_t permits, Duration timeout) {
    const std::optional<Duration> wait = limiter.try_reserve(permits, timeout);
    rest(wait.value_or(0s));
    return wait;
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  SmoothLimiter limiter;
};

TEST(SmoothPace, SpacesCallsEvenly) {
  Paced paced(5);
  EXPECT_EQ(paced.singles(3), (Waits{0, 200'000, 200'000}));
}

TEST(SmoothPace, TimeThatHasPassedIsNotWaitedAgain) {
  Paced paced(5);
  EXPECT_EQ(paced.singles(1), (Waits{0}));
  paced.rest(200ms);
  EXPECT_EQ(paced.singles(2), (Waits{0, 200'000}));
}

TEST(SmoothPace, IdleTimeIsSaved) {
  Paced paced(5);
  EXPECT_EQ(paced.singles(1), (Waits{0}));
  paced.rest(400ms);
  EXPECT_EQ(paced.singles(3), (Waits{0, 0, 200'000}));
}

TEST(SmoothPace, SavesOneSecondAtMost) {
  Paced paced(5);
  paced.rest(1000ms);
  paced.rest(1000ms);
  EXPECT_EQ(paced.take({1, 1, 3, 1, 1}), (Waits{0, 0, 0, 0, 200'000}));
}

TEST(SmoothPace, ALargeCallDelaysTheNext) {
  Paced paced(1);
  EXPECT_EQ(paced.take({1, 1, 2, 4, 8, 1}),
            (Waits{0, 1'000'000, 1'000'000, 2'000'000, 4'000'000, 8'000'000}));
}

TEST(SmoothPace, OldDebtKeepsItsPriceAtANewRate) {
  Paced paced(1);
  EXPECT_EQ(paced.singles(2), (Waits{0, 1'000'000}));
  paced.limiter.set_rate(2);
  EXPECT_EQ(paced.take({1, 2, 4, 1}), (Waits{1'000'000, 500'000, 1'000'000, 2'000'000}));
}

TEST(SmoothPace, WithoutATimeoutItNeverWaits) {
  Paced paced(5);
  EXPECT_EQ(paced.try_take(1, 0ms), 0ms);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(paced.try_take(1, 0ms), std::nullopt);
  paced.rest(100ms);
  EXPECT_EQ(paced.try_take(1, 0ms), std::nullopt);
}

TEST(SmoothPace, WaitsUpToTheTimeout) {
  Paced paced(5);
  EXPECT_EQ(paced.try_take(1, 0ms), 0ms);
  EXPECT_EQ(paced.try_take(1, 200ms), 200ms);
  EXPECT_EQ(paced.try_take(1, 100ms), std::nullopt);
  paced.rest(100ms);
  EXPECT_EQ(paced.try_take(1, 100ms), 100ms);
}

TEST(SmoothPace, ANegativeTimeoutIsNone) {
  Paced paced(5);
  EXPECT_EQ(paced.try_take(5, 0ms), 0ms);
  paced.rest(900ms);
  EXPECT_EQ(paced.try_take(1, -1ms), std::nullopt);
  paced.rest(100ms);
  EXPECT_EQ(paced.try_take(1, -1ms), 0ms);
}

TEST(SmoothPace, WarmsUpAndCoolsDown) {
  Paced paced(2, {.warm_up = 4s, .cold_factor = 3});
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'375'000, 1'125'000, 875'000, 625'000, 500'000, 500'000, 500'000}));
  paced.rest(500ms);
  paced.rest(4000ms);
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'375'000, 1'125'000, 875'000, 625'000, 500'000, 500'000, 500'000}));
  paced.rest(500ms);
  paced.rest(2000ms);
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 500'000, 500'000, 500'000, 500'000, 500'000, 500'000, 500'000}));
}

TEST(SmoothPace, AHighColdFactorStartsSlower) {
  Paced paced(5, {.warm_up = 4s, .cold_factor = 10});
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'752'500, 1'257'500, 762'500, 300'227, 200'000, 200'000, 200'000}));
  paced.rest(200ms);
  paced.rest(4000ms);
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'752'500, 1'257'500, 762'500, 300'227, 200'000, 200'000, 200'000}));
  paced.rest(200ms);
  paced.rest(1000ms);
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000}));
}

TEST(SmoothPace, AColdFactorOfOneIsNeverSlow) {
  Paced paced(5, {.warm_up = 4s, .cold_factor = 1});
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000}));
  paced.rest(340ms);
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000, 200'000}));
}

TEST(SmoothPace, StaysAsWarmAtANewRate) {
  Paced paced(2, {.warm_up = 4s, .cold_factor = 3});
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'375'000, 1'125'000, 875'000, 625'000, 500'000, 500'000, 500'000}));
  paced.rest(4500ms);
  EXPECT_EQ(paced.singles(3), (Waits{0, 1'375'000, 1'125'000}));
  paced.limiter.set_rate(4);
  EXPECT_EQ(paced.singles(5), (Waits{875'000, 343'750, 281'250, 250'000, 250'000}));
  paced.rest(4250ms);
  EXPECT_EQ(paced.singles(11), (Waits{0, 718'750, 656'250, 593'750, 531'250, 468'750, 406'250,
                                      343'750, 281'250, 250'000, 250'000}));
}

TEST(SmoothPace, StaysAsWarmAtANewRateWithAHighColdFactor) {
  Paced paced(5, {.warm_up = 4s, .cold_factor = 10});
  EXPECT_EQ(paced.singles(8),
            (Waits{0, 1'752'500, 1'257'500, 762'500, 300'227, 200'000, 200'000, 200'000}));
  paced.rest(4200ms);
  EXPECT_EQ(paced.singles(3), (Waits{0, 1'752'500, 1'257'500}));
  paced.limiter.set_rate(10);
  EXPECT_EQ(paced.singles(5), (Waits{762'500, 195'625, 104'602, 100'000, 100'000}));
  paced.rest(4100ms);
  EXPECT_EQ(paced.singles(11), (Waits{0, 938'125, 814'375, 690'625, 566'875, 443'125, 319'375,
                                      195'625, 104'602, 100'000, 100'000}));
}

TEST(SmoothPace, AfterARestOneMoreThanTheRatePasses) {
  Paced paced(10);
  paced.rest(5000ms);
  for (int i = 0; i < 11; ++i) EXPECT_EQ(paced.try_take(1, 0ms), 0ms);
  EXPECT_EQ(paced.try_take(1, 0ms), std::nullopt);
}

// From here on, they follow from the rate alone.

TEST(SmoothPace, KeepsARateWhoseIntervalIsNoWholeMicrosecond) {
  Paced paced(600'000);
  paced.singles(60'001);
  EXPECT_NEAR(static_cast<double>(paced.clock->steady() / 1us), 100'000, 1);
}

TEST(SmoothPace, AHugeDebtDoesNotWrapAround) {
  Paced paced(0.001);
  for (int i = 0; i < 5; ++i) (void)paced.limiter.reserve(std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(paced.try_take(1, std::chrono::years(99)), std::nullopt);
  EXPECT_GT(paced.limiter.reserve(), std::chrono::years(99));
}

TEST(SmoothPace, AnInfiniteRateLiftsTheLimitUntilAnotherIsSet) {
  Paced paced(std::numeric_limits<double>::infinity());
  EXPECT_EQ(paced.take({1'000'000, 1'000'000, 1}), (Waits{0, 0, 0}));
  paced.limiter.set_rate(2);
  EXPECT_EQ(paced.singles(3), (Waits{0, 500'000, 500'000}));
}

}  // namespace
}  // namespace sluice
