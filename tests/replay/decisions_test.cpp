#include <map>
#include <memory>
#include <random>
#include <string>

#include <sluice/engine.hpp>

#include "replay/fixture.hpp"

namespace sluice::test {
namespace {

TEST_F(Replay, CountsOnTheLogsClock) {
  const Report report = run(
      two_a_minute, times(2, {0}) + text_of({59}) + text_of({60}) + text_of({60, "203.0.113.6"}));
  EXPECT_EQ(report.admitted, 4);
  EXPECT_EQ(report.refused, 1);
  EXPECT_EQ(report.from, log_start);
  EXPECT_EQ(report.to, log_start + std::chrono::seconds(60));
  const replay::LimitReport& limit = report.limits.at(0);
  EXPECT_EQ(limit.rule.label, "2 per 1m by ip");
  EXPECT_EQ(limit.callers, 2);
  EXPECT_EQ(limit.callers_over, 1);
  EXPECT_THAT(limit.top, ElementsAre(testing::FieldsAre("203.0.113.5", 4, 1, 3),
                                     testing::FieldsAre("203.0.113.6", 1, 0, 1)));
  EXPECT_THAT(report.gaps, IsEmpty());
}

TEST_F(Replay, DecidesAsAnEngineDoes) {
  const std::string rules = R"(
trusted_proxies: [10.0.0.0/8]
policies:
  site:
    match: /**
    deny: [198.51.100.7]
    exempt: [198.51.100.6]
    limits:
      - { key: ip, count: 1, per: 4s, algorithm: token_bucket, burst: 3 }
      - { key: ip, count: 9, per: 1m, algorithm: fixed_window, dry_run: true }
  login:
    match: POST /login
    failure: { status: 401 }
    limits:
      - { key: ip + param.account, count: 2, per: 3m, counts: failures, clear_on_success: true, ban: 2m }
  item:
    match: GET /items/{id}
    limits:
      - { key: path.id, count: 4, per: 20s, ban: 15s, overrides: { "1": 8 } }
      - { key: global, count: 10, per: 30s }
)";
  const auto clock = std::make_shared<ManualClock>();
  Engine engine({.clock = clock});
  engine.load(parse_rules(rules));
  std::mt19937 random(7);
  const auto below = [&](int end) { return static_cast<int>(random() % end); };
  std::string log;
  std::map<std::string, std::uint64_t> expected;
  for (int i = 0, second = 0; i < 3000; ++i) {
    const int pause = below(2);
    clock->advance(std::chrono::seconds(pause));
    const bool logs_in = below(2) == 0;
    const std::string target =
        fmt::format("{}{}", logs_in ? "/login?account=" : "/items/", below(3));
    const std::string client = fmt::format("198.51.100.{}", below(8));
    const int status = std::array{200, 401, 401, 404, 500}[below(5)];
    const std::array<Field, 1> headers{{{"X-Forwarded-For", client}}};
    const HttpRequest request{logs_in ? "POST" : "GET", target, headers, "", "10.0.0.1"};
    log += text_of({second += pause, "10.0.0.1", fmt::format("{} {}", request.method, target),
                    status, "-", fmt::format(R"( "-" "-" "{}")", client)});
    Route route = engine.route(request);
    Permit permit = route.admit(request);
    ++expected[permit ? "admitted" : "refused"];
    expected["would_refuse"] += permit.dry_run().size();
    expected["forbidden"] += !permit && permit.rejection().reason == Reason::forbidden;
    route.finish(permit, {.status = status}, [] {});
  }
  const Report report = run(rules, log);
  for (const auto& [verdict, count] : expected) EXPECT_GT(count, 20) << verdict;
  EXPECT_EQ(report.admitted, expected["admitted"]);
  EXPECT_EQ(report.refused, expected["refused"]);
  EXPECT_EQ(report.would_refuse, expected["would_refuse"]);
  EXPECT_EQ(report.other_refusals.at(0).requests, expected["forbidden"]);
  EXPECT_THAT(report.gaps, IsEmpty());
}

TEST_F(Replay, CountsFailuresByTheLogsStatusAndBans) {
  const Report report = run(
      policy(
          "failure: { status: 401 }, limits: [{ count: 2, per: 1m, counts: failures, ban: 1h }]"),
      times(5, {0}) + times(2, {.second = 1, .status = 401}) + text_of({3600}) + text_of({3601}));
  EXPECT_EQ(report.refused, 1);
  EXPECT_EQ(report.limits.at(0).banned, 1);
  EXPECT_EQ(report.limits.at(0).top.at(0).peak, 2);
}

TEST_F(Replay, QueuesWithoutWaiting) {
  const Report report = run(
      policy(
          "limits: [{ key: global, count: 1, per: 20m, algorithm: leaky_bucket, max_wait: 1h }]"),
      times(6, {}));
  EXPECT_EQ(report.admitted, 4);
  EXPECT_EQ(report.queued, 3);
  EXPECT_EQ(report.refused, 2);
}

TEST_F(Replay, ReportsADryRunAsWouldRefuse) {
  const Report report = run(policy("limits: [{ count: 2, dry_run: true }]"), times(5, {}));
  EXPECT_EQ(report.admitted, 5);
  EXPECT_EQ(report.would_refuse, 3);
  EXPECT_EQ(report.limits.at(0).would_refuse, 3);
  EXPECT_EQ(report.limits.at(0).callers_over, 1);
}

TEST_F(Replay, FollowsTheCalendarOfTheLog) {
  constexpr int midnight_in_shanghai = 16 * 3600;
  const Report report =
      run(policy("limits: [{ count: 1, per: 1d, algorithm: fixed_window, align: Asia/Shanghai }]"),
          text_of({10}) + text_of({midnight_in_shanghai - 1}) + text_of({midnight_in_shanghai}));
  EXPECT_EQ(report.admitted, 2);
  EXPECT_EQ(report.refused, 1);
}

TEST_F(Replay, ChargesARefusalToEveryLimitThatItIsOver) {
  const Report report =
      run(policy("limits: [{ count: 2, per: 1m }, { count: 2, per: 1h }, { count: 3, per: 1d }]"),
          times(5, {}));
  EXPECT_EQ(report.refused, 3);
  EXPECT_EQ(report.limits.at(0).refused, 3);
  EXPECT_EQ(report.limits.at(1).refused, 3);
  EXPECT_EQ(report.limits.at(2).refused, 0);
  EXPECT_EQ(report.limits.at(2).top.at(0).peak, 5);
}

TEST_F(Replay, BelievesAForwardedAddressOnlyFromATrustedProxy) {
  const std::string tail = R"( "-" "curl" "192.0.2.1, 198.51.100.9")";
  const Report report = run("trusted_proxies: [10.0.0.1]\n" + two_a_minute,
                            times(3, {.ip = "10.0.0.1", .tail = tail}) + text_of({.tail = tail}));
  EXPECT_EQ(report.limits.at(0).top.at(0).name, "198.51.100.9");
  EXPECT_EQ(report.limits.at(0).top.at(1).name, "203.0.113.5");
}

TEST_F(Replay, NamesCallersAsAPersonWould) {
  const Report report = run(
      "user: { header: X-User }\n" +
          policy("limits: [{ key: ip + user }, { key: header.User-Agent }, { key: param.name }]"),
      text_of({0, "2001:db8:0:7::1", "GET /?name=%E5%BC%A0+San", 200, "ann", R"( "-" "curl/8")"}));
  EXPECT_EQ(report.limits.at(0).top.at(0).name, "2001:db8:0:7::/64 + ann");
  EXPECT_EQ(report.limits.at(1).top.at(0).name, "curl/8");
  EXPECT_EQ(report.limits.at(2).top.at(0).name, "张 san");
}

TEST_F(Replay, CountsTheSameOverManyBatches) {
  const std::string long_path = "GET /" + std::string(2000, 'a');
  std::string log;
  for (int second = 0; second < 1800; ++second)
    log += text_of({.second = second, .request = long_path});
  const Report report = run(two_a_minute, log);
  EXPECT_EQ(report.admitted, 60);
  EXPECT_EQ(report.refused, 1740);
  std::uint64_t plotted = 0;
  for (const replay::Timeline::Step& step : report.timeline.steps) plotted += step.refused;
  EXPECT_EQ(plotted, 1740);
  EXPECT_EQ(report.timeline.step, std::chrono::seconds(10));
}

}  // namespace
}  // namespace sluice::test
