#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "replay/fixture.hpp"
#include "replay/horizon.hpp"
#include "replay/packed_request.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

TEST_F(Replay, MergesLogsInAnyOrderAsIfTheyWereOneInTimeOrder) {
  std::mt19937 random(3);
  std::vector<std::pair<int, Line>> written;
  std::string sorted;
  for (int second = 0; second < 2400; ++second) {
    const Line line{second, fmt::format("192.0.2.{}", random() % 9)};
    sorted += text_of(line);
    written.emplace_back(second + random() % 301, line);
  }
  std::ranges::sort(written, {}, &std::pair<int, Line>::first);
  // Two servers, each with three rotated files.
  std::vector<std::string> logs(6);
  for (const auto& [when, line] : written) logs[when / 1000 * 2 + random() % 2] += text_of(line);
  const Report expected = run(two_a_minute, sorted);
  for (const std::size_t memory : {1 << 20, 2000}) {
    std::ranges::shuffle(logs, random);
    options.horizon_memory = memory;
    Report merged = run(two_a_minute, logs);
    merged.files = expected.files;
    EXPECT_EQ(as_json(merged), as_json(expected));
  }
}

TEST_F(Replay, ReportsALineBeyondTheHorizonAndRefusesNothingForIt) {
  const Report report = run(two_a_minute, times(2, {1000}) + times(3, {700}) + times(4, {699}));
  EXPECT_EQ(report.requests(), 9);
  EXPECT_EQ(report.refused, 1);
  EXPECT_EQ(report.late.count, 4);
  EXPECT_THAT(notes_on(report), ElementsAre(AllOf(HasSubstr("4 lines came over five minutes late"),
                                                  HasSubstr("0.log line 6"))));
}

TEST_F(Replay, OneWrongDateMakesNoLineLate) {
  const std::string future = text_of({1'000'000'000});
  const Report report = run(two_a_minute, future + times(300, {}) + future + times(300, {1}));
  EXPECT_EQ(report.late.count, 0);
  EXPECT_EQ(report.admitted, 4);
}

TEST_F(Replay, CountsAndNamesCallersAcrossBatches) {
  const std::string long_request = "GET /" + std::string(1000, 'a');
  std::string log;
  for (int i = 0; i < 3000; ++i)
    log += text_of({i / 100, fmt::format("192.0.2.{}", i / 700), long_request});
  const Report report = run(two_a_minute, log);
  EXPECT_EQ(report.admitted, 10);
  EXPECT_THAT(report.limits.at(0).top, ElementsAre(testing::FieldsAre("192.0.2.0", 700, 698, 700),
                                                   testing::FieldsAre("192.0.2.1", 700, 698, 700),
                                                   testing::FieldsAre("192.0.2.2", 700, 698, 700),
                                                   testing::FieldsAre("192.0.2.3", 700, 698, 700),
                                                   testing::FieldsAre("192.0.2.4", 200, 198, 200)));
}

TEST(Horizon, SortsWithinASecondAndKeepsTiesInOrderWhereverTheyWait) {
  for (const std::size_t memory : {1 << 20, 500, 0}) {
    std::vector<std::pair<Duration, int>> added;
    std::vector<std::pair<Duration, int>> released;
    replay::Horizon horizon(memory, [&](std::string_view packed) {
      for (std::vector<Field> fields; !packed.empty();) {
        const LoggedRequest request = replay::take_packed(packed, fields);
        released.emplace_back(request.time, std::stoi(std::string(request.fields[0].value)));
      }
    });
    std::mt19937 random(5);
    for (int i = 0; i < 300; ++i) {
      const std::string number = std::to_string(i);
      const std::array<Field, 1> fields{{{"n", number}}};
      added.emplace_back(static_cast<int>(random() % 13) * 250ms, i);
      horizon.add({.time = added.back().first, .fields = fields});
    }
    horizon.release_before(2500ms);
    EXPECT_EQ(released.back().first, 1750ms);
    horizon.release_before(Duration::max());
    std::ranges::sort(added);
    EXPECT_EQ(released, added);
  }
}

}  // namespace
}  // namespace sluice::test
