#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/error.hpp>
#include <sluice/smooth_limiter.hpp>

#include "support/wait_until.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

struct SmoothLimiterTest : testing::Test {
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  SmoothLimiter limiter{5, {.clock = clock}};
};

TEST_F(SmoothLimiterTest, AcquireSleepsUntilItsTurn) {
  EXPECT_EQ(limiter.acquire(), 0s);
  auto second = std::async(std::launch::async, [&] { return limiter.acquire(); });
  clock->advance(199'999us);
  EXPECT_EQ(second.wait_for(20ms), std::future_status::timeout);
  clock->advance(1us);
  EXPECT_LE(second.get(), 200ms);
  EXPECT_EQ(limiter.reserve(), 200ms);
}

TEST_F(SmoothLimiterTest, ARefusedTryTakesNothing) {
  EXPECT_TRUE(limiter.try_acquire());
  EXPECT_FALSE(limiter.try_acquire(100, 199ms));
  limiter.try_acquire(100, 199ms, [](bool taken) { EXPECT_FALSE(taken); });
  EXPECT_EQ(limiter.reserve(), 200ms);
}

TEST_F(SmoothLimiterTest, CallbacksComeInTurnEvenAfterTheLimiterIsGone) {
  std::atomic<int> called = 0;
  {
    SmoothLimiter brief = std::move(limiter);
    for (int i = 0; i < 3; ++i) brief.acquire(1, [&called, i] { EXPECT_EQ(called++, i); });
  }
  EXPECT_EQ(called, 1);
  clock->advance(200ms);
  EXPECT_TRUE(test::wait_until([&] { return called == 2; }));
  clock->advance(200ms);
  EXPECT_TRUE(test::wait_until([&] { return called == 3; }));
}

TEST_F(SmoothLimiterTest, BlockingInACallbackThrowsAndTakesNothing) {
  (void)limiter.reserve();
  std::promise<void> ran;
  limiter.acquire(1, [&] {
    EXPECT_THROW(limiter.acquire(), std::logic_error);
    ran.set_value();
  });
  clock->advance(200ms);
  ran.get_future().get();
  EXPECT_EQ(limiter.reserve(), 200ms);
}

TEST_F(SmoothLimiterTest, ThreadsNeverShareATurn) {
  std::vector<Duration> waits(4000);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t first = 0; first < 4; ++first) {
    threads.emplace_back([&, first] {
      for (std::size_t i = first; i < waits.size(); i += 4) waits[i] = limiter.reserve();
    });
  }
  threads.clear();
  std::ranges::sort(waits);
  for (std::size_t i = 0; i < waits.size(); ++i) ASSERT_EQ(waits[i], 200ms * i);
}

TEST_F(SmoothLimiterTest, RefusesNonsense) {
  EXPECT_THROW(SmoothLimiter(0), ConfigError);
  EXPECT_THROW(SmoothLimiter(1, {.warm_up = 0s}), ConfigError);
  EXPECT_THROW(SmoothLimiter(1, {.warm_up = 1s, .cold_factor = 0.5}), ConfigError);
  EXPECT_THROW(limiter.set_rate(std::nan("")), ConfigError);
  EXPECT_EQ(limiter.rate(), 5);
  EXPECT_THROW(limiter.acquire(0), std::invalid_argument);
}

TEST(SmoothLimiterOnTheSystemClock, NeverGoesEarly) {
  const auto start = std::chrono::steady_clock::now();
  SmoothLimiter limiter(200);
  for (int i = 0; i < 3; ++i) limiter.acquire();
  EXPECT_GE(std::chrono::steady_clock::now() - start, 9ms);
  std::promise<void> turn;
  limiter.acquire(1, [&] { turn.set_value(); });
  turn.get_future().get();
  EXPECT_GE(std::chrono::steady_clock::now() - start, 14ms);
}

}  // namespace
}  // namespace sluice
