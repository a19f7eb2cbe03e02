#include "metrics/measured.hpp"

#include "redis/servers.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;

using StoreFigures = Measured;

TEST_F(StoreFigures, ShowTheTablesFillAndOverflow) {
  load("store: { max_keys: 64 }\npolicies: { p: { match: /**, limits: [{ key: param.id }] } }");
  for (int i = 0; i < 500; ++i) (void)post("/?id=" + std::to_string(i));
  const Metrics metrics = engine->metrics();
  EXPECT_GT(metrics.store.overflowed, 0U);
  EXPECT_EQ(metrics.store_round_trip.count, 0U);
  EXPECT_THAT(prometheus_text(metrics),
              testing::AllOf(HasSubstr("\nsluice_store_up{kind=\"memory\"} 1\n"),
                             HasSubstr("\nsluice_table_max_keys 64\n"),
                             HasSubstr("\nsluice_table_overflow_total " +
                                       std::to_string(metrics.store.overflowed) + "\n")));
}

TEST_F(StoreFigures, TimeWhatRedisAnswersAndCountWhatItDoesNot) {
  RedisServer redis;
  engine.emplace(EngineOptions{.store = store_at(redis.url()), .log = options().log});
  const Guard local = engine->guard("local", {.limits = {{}}});
  const Guard strict =
      engine->guard("strict", {.limits = {{}}, .on_store_error = OnStoreError::reject});
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(local.admit({.ip = ann}));
  EXPECT_EQ(engine->metrics().store_round_trip.count, 3U);
  EXPECT_GT(engine->metrics().store_round_trip.sum_seconds, 0);
  EXPECT_THAT(prometheus_text(engine->metrics()), HasSubstr("sluice_store_up{kind=\"redis\"} 1\n"));

  redis.kill();
  EXPECT_TRUE(local.admit({.ip = ann}));
  EXPECT_FALSE(strict.admit({.ip = ann}));
  EXPECT_EQ(engine->metrics().store_round_trip.count, 3U);
  EXPECT_EQ(engine->metrics().store.store_errors, 2U);
  EXPECT_EQ(policy("local").limits.at(0).admitted, 4U);
  EXPECT_EQ(policy("strict").refused.at(Reason::unavailable), 1U);
  ASSERT_TRUE(wait_until([&] { return !engine->metrics().store.healthy; }));
  EXPECT_THAT(prometheus_text(engine->metrics()), HasSubstr("sluice_store_up{kind=\"redis\"} 0\n"));
}

}  // namespace
}  // namespace sluice::test
