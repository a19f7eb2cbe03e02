#include "replay/threshold.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "replay/fixture.hpp"
#include "replay/peak_window.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using replay::Peaks;

const Peaks customers{{1, 500}, {2, 300}, {3, 120}, {5, 60}, {8, 15}, {12, 5}};

replay::Suggestion suggestion_with(Peaks abusers) {
  for (const auto& [peak, callers] : customers) abusers[peak] += callers;
  return replay::suggest_threshold(abusers, Counts::all).value();
}

TEST(Threshold, PercentilesAreByNearestRank) {
  EXPECT_EQ(replay::percentile(customers, 500), 1);
  EXPECT_EQ(replay::percentile(customers, 501), 2);
  EXPECT_EQ(replay::percentile(customers, 990), 8);
  EXPECT_EQ(replay::percentile(customers, 1000), 12);
}

TEST(Threshold, LeavesRoomAboveOrdinaryCallers) {
  EXPECT_THAT(suggestion_with({}), testing::FieldsAre(12, 0, 0, 12, 8));
  EXPECT_FALSE(replay::suggest_threshold({}, Counts::all));
}

TEST(Threshold, IsNotDraggedUpByAbusers) {
  EXPECT_THAT(suggestion_with({{5000, 1}}), testing::FieldsAre(12, 1, 1, 12, 8));
  EXPECT_THAT(suggestion_with({{60, 900}}), testing::FieldsAre(12, 900, 900, 12, 8));
  Peaks of_every_size;
  for (std::int64_t peak = 13; peak < 50'000; peak += peak / 8) of_every_size[peak] = 1;
  EXPECT_LE(suggestion_with(of_every_size).count, 40);
}

TEST(PeakWindow, IsExactForFewTimesAndAtMostOneCellOverForMany) {
  for (const Duration longest_pause : {Duration(20s), Duration(200ms)}) {
    std::mt19937_64 random(9);
    replay::PeakWindow window;
    std::vector<Duration> added{0s};
    (void)window.add(0s, 1, 64s);
    const auto within = [&](Duration span) {
      return added.end() - std::ranges::upper_bound(added, added.back() - span);
    };
    for (int i = 0; i < 3000; ++i) {
      added.push_back(added.back() + Duration(random() % longest_pause.count()) / 1ms * 1ms);
      const std::int64_t sum = window.add(added.back(), 1, 64s);
      ASSERT_GE(sum, within(64s));
      ASSERT_LE(sum, within(longest_pause == 20s ? 64s : 65s));
    }
  }
}

TEST_F(Replay, ASuggestionRefusesTheCallersThatItSaysItWould) {
  std::string log;
  for (int caller = 0; caller < 200; ++caller) {
    const int requests = caller < 3 ? 80 : caller == 3 ? 14 : 1 + caller % 5;
    log += times(requests, {caller, fmt::format("192.0.2.{}", caller)});
  }
  const replay::Suggestion suggestion = run(two_a_minute, log).limits.at(0).suggestion.value();
  EXPECT_EQ(suggestion.count, 8);
  EXPECT_EQ(suggestion.refused, 4);
  EXPECT_EQ(run(policy("limits: [{ count: 8 }]"), log).limits.at(0).callers_over, 4);
}

TEST_F(Replay, ACallerWithAnOverrideIsNoSample) {
  const Report report = run(policy("limits: [{ count: 2, overrides: { 192.0.2.1: 50 } }]"),
                            times(9, {.ip = "192.0.2.1"}) + text_of({}));
  EXPECT_EQ(report.limits.at(0).peaks, (Peaks{{1, 1}}));
}

TEST_F(Replay, ASharedKeyIsSampledByPeriod) {
  const Report report = run(policy("limits: [{ key: global, count: 100, per: 1s }]"),
                            times(2, {0}) + times(2, {1}) + times(40, {5}) + times(3, {9}));
  EXPECT_EQ(report.limits.at(0).peaks, (Peaks{{2, 2}, {3, 1}, {40, 1}}));
  EXPECT_THAT(suggestion_reason(report.limits.at(0)), HasSubstr("1 of 4 periods"));
}

}  // namespace
}  // namespace sluice::test
