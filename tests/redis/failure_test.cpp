#include <csignal>
#include <future>

#include <gmock/gmock.h>

#include "redis/node.hpp"
#include "redis/relay.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Whether a call is answered without waiting for anything.
bool answers_at_once(const Guard& guard) {
  const auto thread = std::make_shared<std::promise<std::thread::id>>();
  auto answered_on = thread->get_future();
  guard.admit({.params = {{"id", "other"}}},
              [thread](Permit) { thread->set_value(std::this_thread::get_id()); });
  return answered_on.get() == std::this_thread::get_id();
}

class Failing : public testing::Test {
 protected:
  RedisServer redis;
  StoreOptions options = store_at(redis.url());
};

TEST(SilentServer, CostsOneTimeoutAndThenEachPolicyAnswersAtOnce) {
  const Listener silent;
  for (const int port : {silent.port(), free_port()}) {
    Node node({.redis = "redis://127.0.0.1:" + std::to_string(port), .timeout = 100ms});
    const Guard rejecting = node.guard(strict(2));
    const Guard local = node.guard({.limits = strict(2).limits}, "local");
    const Guard allowing =
        node.guard({.limits = strict(2).limits, .on_store_error = OnStoreError::allow}, "allow");
    EXPECT_EQ(status(rejecting), 503);
    EXPECT_EQ(passes(local, 5), 2);
    EXPECT_EQ(passes(allowing, 5), 5);
    for (const Guard& guard : {rejecting, local, allowing}) EXPECT_TRUE(answers_at_once(guard));
    EXPECT_TRUE(wait_until([&] { return !node.log().empty(); }));
    EXPECT_THAT(node.log(),
                ElementsAre(AllOf(HasSubstr("Redis is down"), HasSubstr(std::to_string(port)))));
  }
}

TEST_F(Failing, AFrozenServerTimesOutOnceAndIsUsedAgainWhenItThaws) {
  options.timeout = 1s;
  Node node(options);
  const Guard guard = node.guard(strict(5));
  EXPECT_EQ(status(guard), 200);
  redis.signal(SIGSTOP);
  EXPECT_EQ(status(guard, "2"), 503);
  EXPECT_TRUE(answers_at_once(guard));
  redis.signal(SIGCONT);
  ASSERT_TRUE(node.logs("Redis is back"));
  EXPECT_EQ(passes(guard, 9), 4);
  EXPECT_THAT(node.log(),
              ElementsAre(HasSubstr("no answer within 1s"), HasSubstr("Redis is back")));
}

TEST_F(Failing, ANodeStartsWithoutRedisAndJoinsItLater) {
  redis.kill();
  Node node(options);
  const Guard guard = node.guard(strict(1));
  EXPECT_EQ(status(guard), 503);
  redis.start();
  ASSERT_TRUE(node.logs("Redis is back"));
  EXPECT_EQ(passes(guard, 3), 1);
  EXPECT_EQ(node.log().size(), 2);
}

TEST_F(Failing, AnOutageGivesNoFreshQuota) {
  Node node(options);
  const Guard guard = node.guard({.limits = strict(3).limits});
  EXPECT_EQ(passes(guard, 2), 2);
  redis.kill();
  EXPECT_EQ(passes(guard, 9), 1);
  EXPECT_EQ(passes(guard, 9, "new"), 3);
  EXPECT_EQ(node.engine().stats().store_errors, 18);
}

TEST_F(Failing, AFlushedScriptIsLoadedAgainAndCountsOnce) {
  Node node(options);
  const Guard guard = node.guard(strict(3));
  EXPECT_EQ(status(guard), 200);
  redis.ask({"SCRIPT", "FLUSH"});
  EXPECT_EQ(passes(guard, 9), 2);
  EXPECT_THAT(node.log(), testing::IsEmpty());
}

TEST_F(Failing, AnIdleConnectionThatRedisClosesIsReplacedQuietly) {
  Node node(options);
  const Guard guard = node.guard(strict(3));
  EXPECT_EQ(status(guard), 200);
  EXPECT_EQ(redis.ask_one({"CLIENT", "KILL", "TYPE", "normal"}), "1");
  ASSERT_TRUE(wait_until([&] { return redis.info("connected_clients") == "2"; }));
  EXPECT_EQ(passes(guard, 9), 2);
  EXPECT_THAT(node.log(), testing::IsEmpty());
}

TEST_F(Failing, ALostReplyCountsOnceAndAnswersNoLaterRequest) {
  for (const bool is_cut : {false, true}) {
    Relay relay(redis.port());
    options = store_at(relay.url());
    options.timeout = 1s;
    Node node(options);
    const Guard guard = node.guard(strict(3));
    EXPECT_EQ(passes(guard, 3, "spent"), 3);
    relay.delay_next_reply();
    auto lost = std::async(std::launch::async, [&] { return status(guard); });
    ASSERT_TRUE(wait_until([&] { return relay.has_delayed(); }));
    if (is_cut) relay.cut();
    EXPECT_EQ(lost.get(), 503);

    int answer = 0;
    ASSERT_TRUE(wait_until([&] { return (answer = status(guard, "spent")) != 503; }));
    EXPECT_EQ(answer, 429);
    EXPECT_EQ(passes(guard, 9), 2);
  }
}

TEST_F(Failing, AFullServerIsReportedOnceAndLosesNothing) {
  Node node(options);
  const Guard guard = node.guard(strict(3));
  EXPECT_EQ(passes(guard, 3, "spent"), 3);
  EXPECT_EQ(status(guard), 200);
  redis.ask({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_EQ(status(guard), 503);
  EXPECT_EQ(status(guard, "spent"), 429);
  EXPECT_EQ(status(guard), 503);
  redis.ask({"CONFIG", "SET", "maxmemory", "0"});
  EXPECT_EQ(passes(guard, 9), 2);
  EXPECT_THAT(node.log(), ElementsAre(HasSubstr("OOM"), HasSubstr("Redis is back")));
}

TEST_F(Failing, AnEvictingServerIsReportedAtStart) {
  redis.ask({"CONFIG", "SET", "maxmemory-policy", "volatile-lru"});
  Node node(options);
  const Guard guard = node.guard(strict(1));
  EXPECT_TRUE(node.logs("maxmemory-policy is volatile-lru"));
}

TEST_F(Failing, ADemotedServerIsUsedAgainOnceItIsPromoted) {
  Node node(options);
  const Guard guard = node.guard(strict(3));
  EXPECT_EQ(status(guard), 200);
  redis.ask({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  EXPECT_EQ(status(guard), 503);
  ASSERT_TRUE(node.logs("it is a replica"));
  redis.ask({"REPLICAOF", "NO", "ONE"});
  ASSERT_TRUE(node.logs("Redis is back"));
  EXPECT_EQ(passes(guard, 9), 2);
}

}  // namespace
}  // namespace sluice::test
