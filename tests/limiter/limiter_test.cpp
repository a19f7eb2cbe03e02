#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/error.hpp>
#include <sluice/limiter.hpp>

#include "limiter/random_limits.hpp"
#include "time/steady_time.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

void on_four_threads(const auto& work) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) thread = std::jthread(work);
}

TEST(Limiter, RefusesAnImpossibleCostAndSpendsNothing) {
  Limiter limiter({.count = 5, .per = 1h});
  KeyedLimiter keyed({.count = 5, .per = 1h, .algorithm = Algorithm::token_bucket});
  for (const std::int64_t permits :
       {std::int64_t{6}, std::int64_t{0}, std::int64_t{-1}, INT64_MAX}) {
    EXPECT_EQ(limiter.decide(permits).retry_after, Duration::max());
    EXPECT_FALSE(limiter.try_acquire(permits));
    EXPECT_FALSE(keyed.try_acquire("key", permits));
  }
  EXPECT_TRUE(limiter.try_acquire(5));
  EXPECT_TRUE(keyed.try_acquire("key", 5));
}

TEST(Limiter, ThrowsOnABadLimit) {
  EXPECT_THROW(Limiter({.count = 0}), ConfigError);
  EXPECT_THROW(KeyedLimiter({.per = 0s}), ConfigError);
  EXPECT_THROW(KeyedLimiter({}, {.max_keys = 0}), ConfigError);
}

TEST(Limiter, RejectsFieldsThatItWouldIgnore) {
  EXPECT_THROW(Limiter({.max_wait = 1s}), ConfigError);
  EXPECT_THROW(KeyedLimiter({.ban = Ban{}}), ConfigError);
}

TEST(Limiter, GrantsNothingWhenItsClockRunsBackwards) {
  for (const Algorithm algorithm : all_algorithms) {
    const auto clock = std::make_shared<ManualClock>();
    Limiter limiter({.count = 1, .per = 1min, .algorithm = algorithm}, {.clock = clock});
    clock->advance(1h);
    EXPECT_TRUE(limiter.try_acquire());
    clock->advance(-30min);
    EXPECT_FALSE(limiter.try_acquire());
    clock->advance(30min + 59s);
    EXPECT_FALSE(limiter.try_acquire());
  }
}

TEST(Limiter, AdmitsExactlyItsCountAcrossThreads) {
  for (const Algorithm algorithm : all_algorithms) {
    Limiter limiter({.count = 5000, .per = 24h * 365, .algorithm = algorithm});
    std::atomic<int> admitted = 0;
    on_four_threads([&] {
      for (int i = 0; i < 5000; ++i) admitted += limiter.try_acquire();
    });
    EXPECT_EQ(admitted, algorithm == Algorithm::leaky_bucket ? 1 : 5000);
  }
}

TEST(KeyedLimiter, TellsApartKeysThatDifferInAnyByteOrInLength) {
  KeyedLimiter limiter({.count = 1, .per = 1h});
  std::vector<std::string> keys;
  for (std::size_t size = 0; size <= 25; ++size) {
    keys.emplace_back(size, '\0');
    for (std::size_t changed = 0; changed < size; ++changed)
      keys.emplace_back(size, '\0')[changed] = '\xff';
  }
  for (const std::string& key : keys) EXPECT_TRUE(limiter.try_acquire(key));
  for (const std::string& key : keys) EXPECT_FALSE(limiter.try_acquire(key));
}

TEST(KeyedLimiter, AdmitsExactlyItsCountAcrossThreadsWhileItGrows) {
  constexpr int keys = 20'000;
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::token_bucket}) {
    KeyedLimiter limiter({.count = 2, .per = 24h, .algorithm = algorithm});
    std::atomic<int> admitted = 0;
    on_four_threads([&] {
      for (int key = 0; key < keys; ++key) admitted += limiter.try_acquire(std::to_string(key));
    });
    EXPECT_EQ(admitted, 2 * keys);
    EXPECT_EQ(limiter.stats().keys, keys);
  }
}

TEST(SystemTime, StaysBetweenTwoReadingsOfTheSteadyClock) {
  const auto steady = [] { return std::chrono::steady_clock::now().time_since_epoch() / 1us; };
  constexpr int tolerance = 5;
  for (const auto end = steady() + 100'000; steady() < end;) {
    const auto before = steady();
    const auto time = detail::system_time();
    ASSERT_GE(time, before - tolerance);
    ASSERT_LE(time, steady() + tolerance);
  }
}

}  // namespace
}  // namespace sluice::test
