#include <atomic>
#include <future>
#include <latch>
#include <thread>

#include <gmock/gmock.h>

#include "limiter/random_limits.hpp"
#include "redis/node.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::UnorderedElementsAre;

class OnRedis : public testing::Test {
 protected:
  [[nodiscard]] Answer keys() const { return redis.ask({"KEYS", options.prefix + ":*"}); }

  const RedisServer& redis = shared<RedisServer>();
  StoreOptions options = store_at(redis.url());
  Node node{options};
};

TEST_F(OnRedis, KeysAreReadableAndHoldNoCredential) {
  const Guard guard = node.guard(
      {.limits = {{.key = "param.mobile + ip", .count = 1, .per = 1min},
                  {.key = "user or ip", .algorithm = Algorithm::token_bucket, .name = "每天: {x}"},
                  {.key = "header.Token", .algorithm = Algorithm::fixed_window}}},
      "sms");
  ASSERT_TRUE(guard.admit(
      {.ip = "203.0.113.5", .params = {{"mobile", "138 {0}"}}, .headers = {{"Token", "secret"}}}));
  const std::string root = options.prefix + ":v1:{sms}:";
  EXPECT_THAT(keys(),
              UnorderedElementsAre(root + "ip+param.mobile:limits:203.0.113.5:138%20%7B0%7D",
                                   root + "每天%3A%20%7Bx%7D:bucket:ip=203.0.113.5",
                                   root + "header.token:limits:#2bb80d537b1da3e38bd30361aa855686"));
}

TEST_F(OnRedis, EveryKeyExpiresAndNoneOutlivesAQuietSpell) {
  Policy policy{.on_store_error = OnStoreError::reject};
  for (const Algorithm algorithm : all_algorithms)
    policy.limits.push_back(
        {.key = "param.id", .count = 500, .per = 200ms, .algorithm = algorithm});
  const Guard guard = node.guard(policy);
  std::vector<std::jthread> workers(20);
  for (int worker = 0; worker < 20; ++worker) {
    workers[worker] = std::jthread([&, worker](const std::stop_token& stop) {
      for (int i = worker; !stop.stop_requested(); i += 7)
        EXPECT_NE(status(guard, std::to_string(i % 1000)), 503);
    });
  }
  const std::string census =
      "local keys, eternal = redis.call('KEYS', ARGV[1]), 0 "
      "for _, key in ipairs(keys) do if redis.call('PTTL', key) == -1 then eternal = eternal + 1 "
      "end end "
      "return {#keys, eternal}";
  for (int samples = 0; samples < 10;) {
    std::this_thread::sleep_for(70ms);
    const Answer answer = redis.ask({"EVAL", census, "0", options.prefix + ":*"});
    ASSERT_EQ(answer.at(1), "0");
    samples += answer.at(0) != "0";
  }
  workers.clear();
  EXPECT_TRUE(wait_until([&] { return keys().empty(); }));
}

TEST_F(OnRedis, ALongPeriodHasAsLongALife) {
  ASSERT_TRUE(node.guard({.limits = {{.key = "global", .count = 5, .per = std::chrono::days(365)}}})
                  .admit({}));
  EXPECT_GT(std::stoll(redis.ask_one({"TTL", keys().at(0)})), 364 * 86'400);
}

TEST_F(OnRedis, ASubjectsLimitsShareAKeyThatLastsAsTheLongestDoesWhateverIsReloaded) {
  const Limit daily{.key = "param.id", .count = 3, .per = 24h};
  const Limit brief{.key = "param.id", .count = 5, .per = 1min};
  EXPECT_EQ(status(node.guard({.limits = {brief}})), 200);
  EXPECT_EQ(status(node.guard({.limits = {brief, daily}})), 200);
  EXPECT_EQ(status(node.guard({.limits = {brief}})), 200);
  const std::string key = options.prefix + ":v1:{policy}:param.id:limits:1";
  EXPECT_THAT(keys(), UnorderedElementsAre(key));
  EXPECT_NEAR(std::stoi(redis.ask_one({"TTL", key})), 86'400, 20);
  EXPECT_EQ(passes(node.guard({.limits = {daily}}), 5), 2);
  EXPECT_EQ(passes(node.guard({.limits = {brief}}), 5), 2);
}

TEST_F(OnRedis, NodesWhoseClocksDifferShareOneBucket) {
  const auto ahead = std::make_shared<ManualClock>();
  ahead->advance(10s);
  Node other(options, ahead);
  const Policy policy{.limits = {{.count = 4, .per = 1h, .algorithm = Algorithm::token_bucket}}};
  const std::array guards{node.guard(policy), other.guard(policy)};
  int passed = 0;
  for (int i = 0; i < 10; ++i) {
    passed += passes(guards.at(i % 2), 1);
    ahead->advance(1h);
  }
  EXPECT_EQ(passed, 4);
}

TEST_F(OnRedis, WaitingTheRetryAfterSucceedsOnRedissOwnClock) {
  for (const Algorithm algorithm : all_algorithms) {
    const Guard guard = node.guard(
        {.limits = {{.key = "global", .count = 1, .per = 50ms, .algorithm = algorithm}}});
    Permit permit = guard.admit({});
    while (permit) permit = guard.admit({});
    std::this_thread::sleep_for(permit.rejection().retry_after);
    EXPECT_TRUE(guard.admit({}));
  }
}

TEST_F(OnRedis, AllOfARequestsLimitsAreOneCallAndWaitingRequestsShareOne) {
  const Guard guard = node.guard(
      {.limits = {
           {.key = "param.id", .count = 5000}, {.count = 5000}, {.key = "global", .count = 5000}}});
  EXPECT_EQ(status(guard), 200);
  const auto before = redis.script_calls();
  EXPECT_EQ(status(guard), 200);
  EXPECT_EQ(redis.script_calls(), before + 1);

  std::latch answered(640);
  guard.admit({}, [&](Permit) {
    for (int i = 0; i < 640; ++i) guard.admit({}, [&](Permit) { answered.count_down(); });
  });
  answered.wait();
  EXPECT_LE(redis.script_calls(), before + 2 + 640 / 32);
}

TEST_F(OnRedis, AFloodOnASpentKeyHardlyReachesRedis) {
  const Guard guard = node.guard(strict(1));
  const auto before = redis.script_calls();
  EXPECT_EQ(passes(guard, 20'000), 1);
  EXPECT_LT(redis.script_calls(), before + 200);
}

TEST_F(OnRedis, NodesThatLeaseUseTheWholeQuotaAndNoMore) {
  Policy policy = strict(20'000);
  policy.limits[0].sync = 100ms;
  Node other(options);
  const std::array guards{node.guard(policy), other.guard(policy)};
  const auto before = redis.script_calls();
  int passed = passes(guards[1], 3000);
  EXPECT_TRUE(wait_until([&] { return (passed += passes(guards[0], 5000)) >= 20'000; }));
  EXPECT_LT(redis.script_calls(), before + 5000);
  EXPECT_EQ(passed + passes(guards[0], 100) + passes(guards[1], 100), 20'000);
}

TEST_F(OnRedis, AValueThatSluiceDidNotWriteHarmsNoOtherCaller) {
  const Guard guard = node.guard(strict(2));
  EXPECT_EQ(status(guard), 200);
  redis.ask({"SET", keys().at(0), "junk"});
  EXPECT_EQ(passes(guard, 5), 2);
}

TEST_F(OnRedis, ACallbackMayHoldTheLastReferenceToTheEngine) {
  std::promise<bool> admitted;
  std::latch released(1);
  Engine({.store = options}).guard("p", strict(1)).admit({}, [&](Permit permit) {
    released.wait();
    admitted.set_value(static_cast<bool>(permit));
  });
  released.count_down();
  EXPECT_TRUE(admitted.get_future().get());
}

TEST_F(OnRedis, BlockingInsideACallbackThrowsRatherThanHangs) {
  const Guard guard = node.guard(strict(5));
  std::latch done(1);
  guard.admit({}, [&](Permit) {
    EXPECT_THROW((void)guard.admit({}), std::logic_error);
    done.count_down();
  });
  done.wait();
}

}  // namespace
}  // namespace sluice::test
