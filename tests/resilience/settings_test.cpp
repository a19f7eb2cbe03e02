#include <string>

#include <gmock/gmock.h>
#include <sluice/error.hpp>
#include <sluice/outbound.hpp>
#include <sluice/rules.hpp>

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Upstream upstream_with(const std::string& field) {
  return parse_rules("upstream:\n  url: http://127.0.0.1:3000\n  " + field).upstream.value();
}

std::string mistake_in(const std::string& field) {
  try {
    upstream_with(field);
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "";
}

TEST(ResilienceSettings, ARuleFileSetsEveryField) {
  EXPECT_EQ(upstream_with("retry: { attempts: 4, backoff: 10ms, factor: 1.5, max_backoff: 1s, "
                          "jitter: 1, budget: 10%, budget_burst: 5 }")
                .retry,
            (Retry{4, 10ms, 1.5, 1s, 1, 0.1, 5}));
  EXPECT_EQ(upstream_with("breaker: { failure_ratio: 0.25, min_calls: 7, window: 1m, open_for: 2s, "
                          "failure_count: 9, slow_call: 3s, slow_ratio: .8, probes: 2, "
                          "probe_timeout: 4s }")
                .breaker,
            (Breaker{0.25, 7, 1min, 2s, 9, 3s, 0.8, 2, 4s}));
  EXPECT_EQ(upstream_with("breaker: {}").breaker, Breaker());
  EXPECT_EQ(upstream_with("breaker: {}").retry, std::nullopt);
}

TEST(ResilienceSettings, AMistakeNamesItsLineAndField) {
  EXPECT_THAT(mistake_in("breaker: { failure_ratio: 50 }"),
              HasSubstr("rules:3: upstream.breaker.failure_ratio: 50 is out of range"));
  EXPECT_THAT(mistake_in("breaker: { failure_ratio: nan }"), HasSubstr("out of range"));
  EXPECT_THAT(mistake_in("breaker: { failure_ratio: half }"), HasSubstr("is not a number"));
  EXPECT_THAT(mistake_in("breaker: { slow_ratio: 0.5 }"), HasSubstr("add slow_call"));
  EXPECT_THAT(mistake_in("breaker: { probes: 0 }"), HasSubstr("breaker.probes: 0"));
  EXPECT_THAT(mistake_in("breaker: { window: 0s }"), HasSubstr("breaker.window"));
  EXPECT_THAT(mistake_in("retry: { attempts: 0 }"), HasSubstr("retry.attempts: 0"));
  EXPECT_THAT(mistake_in("retry: { backoff: 2s, max_backoff: 1s }"), HasSubstr("max_backoff"));
}

TEST(ResilienceSettings, CppPassesTheSameChecks) {
  EXPECT_THROW(Outbound({.deadline = 0s}), ConfigError);
  EXPECT_THROW(Outbound({.retry = Retry{.jitter = 2}}), ConfigError);
  EXPECT_THROW(Outbound({.limit = Limit{.count = 0}}), ConfigError);
}

}  // namespace
}  // namespace sluice
