#include <csignal>
#include <future>

#include <gmock/gmock.h>
#include <sluice/signer.hpp>

#include "redis/node.hpp"
#include "redis/relay.hpp"
#include "store/redis/keys.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Claims : public testing::Test {
 protected:
  RedisServer redis;
  StoreOptions options = store_at(redis.url());
};

TEST_F(Claims, LocksHaveRedissonsAndLock4jsNames) {
  Engine engine({.store = options});
  const std::vector<std::tuple<std::string, MutexOptions, std::string, std::string>> names{
      {"order",
       {.values = {"1"}, .naming = LockNaming::redisson},
       "order:1",
       "redisson_lock_token:{order:1}"},
      {"stock:{7}", {.naming = LockNaming::redisson}, "stock:{7}", "redisson_lock_token:stock:{7}"},
      {"user",
       {.values = {"42", "cn"}, .naming = LockNaming::lock4j},
       "lock4j:user#42.cn",
       "redisson_lock_token:{lock4j:user#42.cn}"},
      {"com.example.UserServicerefreshUserCache",
       {.naming = LockNaming::lock4j},
       "lock4j:com.example.UserServicerefreshUserCache#",
       "redisson_lock_token:{lock4j:com.example.UserServicerefreshUserCache#}"},
      {"stock",
       {.values = {"a b"}},
       options.prefix + ":v1:lock:stock:a%20b",
       "redisson_lock_token:{" + options.prefix + ":v1:lock:stock:a%20b}"},
  };
  for (const auto& [name, given, key, fence_key] : names) {
    Lease lease = engine.mutex(name, given).lock();
    EXPECT_THAT(redis.ask({"HVALS", key}), ElementsAre("1"));
    EXPECT_GT(std::stoi(redis.ask_one({"PTTL", key})), 0);
    EXPECT_EQ(redis.ask_one({"GET", fence_key}), std::to_string(lease.fence()));
    EXPECT_GT(std::stoi(redis.ask_one({"PTTL", fence_key})), 0);
    lease.unlock();
    EXPECT_EQ(redis.ask_one({"EXISTS", key}), "0");
  }
}

TEST_F(Claims, AReleaseIsPublishedWhereRedissonListensAndItsCounterGoesOn) {
  Socket listener(redis.port());
  listener.send("SUBSCRIBE redisson_lock__channel:{order:1}\r\n");
  listener.read_until(":1\r\n");
  redis.ask({"SET", "redisson_lock_token:{order:1}", "4000000000000000"});
  EXPECT_EQ(
      Engine({.store = options}).mutex("order:1", {.naming = LockNaming::redisson}).lock().fence(),
      4'000'000'000'000'001);
  EXPECT_THAT(listener.read_until("$1\r\n0\r\n"), HasSubstr("message"));
  EXPECT_EQ(redis.ask_one({"PTTL", "redisson_lock_token:{order:1}"}), "-1");
}

/// Holds a lock as Redisson does, and releases it to a waiter of Sluice's, who must not have
/// polled.
void hand_over_from_redisson(const RedisServer& redis, const StoreOptions& options,
                             const std::string& publish) {
  const std::string channel = "redisson_lock__channel:{order:1}";
  redis.ask({"HSET", "order:1", "0f1e2d3c-aaaa-bbbb-cccc-000000000000:17", "2"});
  redis.ask({"PEXPIRE", "order:1", "600000"});
  const Mutex mutex = Engine({.store = options}).mutex("order:1", {.naming = LockNaming::redisson});
  EXPECT_FALSE(mutex.try_lock());
  auto waiter =
      std::async(std::launch::async, [&] { return static_cast<bool>(mutex.try_lock_for(10min)); });
  ASSERT_TRUE(wait_until([&] { return redis.ask({"PUBSUB", "NUMSUB", channel}).at(1) == "1"; }));
  const auto calls = redis.script_calls();
  EXPECT_EQ(waiter.wait_for(500ms), std::future_status::timeout);
  EXPECT_LE(redis.script_calls(), calls + 2);
  redis.ask({"DEL", "order:1"});
  redis.ask({publish, channel, "0"});
  ASSERT_EQ(waiter.wait_for(patience), std::future_status::ready);
  EXPECT_TRUE(waiter.get());
  EXPECT_TRUE(wait_until([&] { return redis.ask({"PUBSUB", "NUMSUB", channel}).at(1) == "0"; }));
}

TEST_F(Claims, AWaiterSleepsUntilRedissonReleases) {
  hand_over_from_redisson(redis, options, "PUBLISH");
  const RedisServer& owner = shared<Cluster>().owner(detail::redis::slot_of("order:1"));
  hand_over_from_redisson(owner, shared<Cluster>().store(),
                          owner.info("redis_version") < "7" ? "PUBLISH" : "SPUBLISH");
}

TEST_F(Claims, AWaiterTakesOverWhenAHoldersLeaseLapses) {
  redis.ask({"HSET", "job", "crashed:1", "1"});
  redis.ask({"PEXPIRE", "job", "300"});
  EXPECT_TRUE(Engine({.store = options})
                  .mutex("job", {.naming = LockNaming::redisson})
                  .try_lock_for(10min));
}

TEST_F(Claims, AStaleHolderLearnsItAndTouchesNothingOfTheNext) {
  const MutexOptions brief{.lease = 3s, .naming = LockNaming::redisson};
  Lease stale = Engine({.store = options}).mutex("job", brief).lock();
  redis.ask({"DEL", "job"});
  const Mutex mutex = Engine({.store = options}).mutex("job", {.naming = LockNaming::redisson});
  const Lease next = mutex.lock();
  EXPECT_GT(next.fence(), stale.fence());
  EXPECT_TRUE(wait_until([&] { return stale.lost(); }));
  stale.unlock();
  EXPECT_GT(std::stoi(redis.ask_one({"PTTL", "job"})), 3000);
  EXPECT_FALSE(mutex.try_lock());
  EXPECT_FALSE(next.lost());
}

TEST_F(Claims, AShortGapKeepsALeaseAndALongOneTellsTheHolder) {
  options.timeout = 100ms;
  Node node(options);
  const Mutex mutex = node.engine().mutex("job", {.lease = 2s});
  Lease lease = mutex.try_lock();
  ASSERT_TRUE(wait_until([&] { return lease || (lease = mutex.try_lock_for(5s)); }));
  for (int gap = 0; gap < 4; ++gap) {
    std::this_thread::sleep_for(550ms);
    redis.signal(SIGSTOP);
    std::this_thread::sleep_for(200ms);
    redis.signal(SIGCONT);
  }
  EXPECT_FALSE(lease.lost());
  redis.signal(SIGSTOP);
  std::this_thread::sleep_for(2s);
  EXPECT_TRUE(lease.lost());
  redis.signal(SIGCONT);
}

TEST_F(Claims, WhatALostReplyMayHaveTakenIsReleased) {
  Relay relay(redis.port());
  options = store_at(relay.url());
  Node node(options);
  const Guard guard =
      node.guard({.idempotent = Idempotent{.window = 1h}, .lock = Lock{.lease = 1h, .wait = 0s}});
  EXPECT_EQ(status(guard, "first"), 200);
  relay.delay_next_reply();
  auto lost = std::async(std::launch::async, [&] { return status(guard); });
  ASSERT_TRUE(wait_until([&] { return relay.has_delayed(); }));
  relay.cut();
  EXPECT_EQ(lost.get(), 503);
  EXPECT_TRUE(wait_until([&] { return status(guard) == 200; }));
}

TEST_F(Claims, AFullServerRefusesNewOnesAndAnOutcomeIsStoredOnceItHasRoom) {
  Node node(options);
  const Guard guard = node.guard({.idempotent = Idempotent{.window = 1h, .replay = true}});
  Permit running = guard.admit({});
  redis.ask({"CONFIG", "SET", "maxmemory", "1"});
  EXPECT_EQ(status(guard), 503);
  EXPECT_EQ(node.engine().mutex("job").try_lock().rejection().status(), 503);
  running.finish(Outcome::success, "done");
  redis.ask({"CONFIG", "SET", "maxmemory", "0"});
  EXPECT_TRUE(wait_until([&] { return guard.admit({}).rejection().replay == "done"; }));
}

TEST_F(Claims, LimitsAndClaimsAreOneCallAndOneMoreToSettleAndAllExpire) {
  const Signature signature{.scheme = Scheme::sha256_params, .app = "partner"};
  const Guard guard =
      Engine({.store = options, .apps = {{"partner", {{"a-secret-of-the-partner"}}}}})
          .guard("p", {.limits = {{.ban = Ban{}}},
                       .idempotent = Idempotent{},
                       .lock = Lock{},
                       .signature = signature,
                       .concurrency = Concurrency{.max = 5, .shared = true}});
  Call call;
  const auto headers = Signer(signature, "a-secret-of-the-partner").sign(call);
  for (const SignedHeader& header : headers) call.headers.push_back({header.name, header.value});
  Permit permit = guard.admit(call);
  ASSERT_TRUE(permit);
  EXPECT_EQ(redis.script_calls(), 1);
  const Answer keys = redis.ask({"KEYS", "*"});
  EXPECT_EQ(keys.size(), 6);
  for (const std::string& key : keys) EXPECT_GT(std::stoi(redis.ask_one({"PTTL", key})), 0) << key;
  permit.finish(Outcome::success);
  EXPECT_EQ(redis.script_calls(), 2);
}

TEST_F(Claims, SecretsMayComeFromTheHashThatExistingServicesUse) {
  Node node(options);
  const Guard guard =
      node.guard({.signature = Signature{.scheme = Scheme::sha256_params, .stored_secrets = true}});
  redis.ask({"HSET", "api_signature_app", "shop", "a-secret-in-redis"});
  const auto signed_by = [&](const std::string& app, std::string_view secret) {
    Call call{.params = {{"a", "1"}}};
    const auto headers = Signer({.scheme = Scheme::sha256_params, .app = app}, secret).sign(call);
    for (const SignedHeader& header : headers) call.headers.push_back({header.name, header.value});
    const bool passes = static_cast<bool>(guard.admit(call));
    EXPECT_EQ(guard.admit(call).rejection().status(), 401);
    return passes;
  };
  EXPECT_TRUE(signed_by("shop", "a-secret-in-redis"));
  EXPECT_FALSE(signed_by("shop", "another-secret-here"));
  EXPECT_FALSE(signed_by("nobody", "a-secret-in-redis"));
  EXPECT_TRUE(node.logs("(replay)") && node.logs("(mismatch)") && node.logs("(unknown app)"));
  EXPECT_THAT(node.log(), testing::Each(testing::Not(HasSubstr("a-secret"))));
}

TEST_F(Claims, ASharedCapHoldsAcrossNodesAndOutlivesNoCrash) {
  const Policy policy{.concurrency = Concurrency{.max = 2, .shared = true, .lease = 1500ms}};
  auto relay = std::make_unique<Relay>(redis.port());
  StoreOptions cut_off = options;
  cut_off.redis = relay->url();
  Node doomed(cut_off);
  const std::array held{doomed.guard(policy).admit({}), doomed.guard(policy).admit({})};
  Node node(options);
  const Guard guard = node.guard(policy);
  std::this_thread::sleep_for(2s);
  EXPECT_EQ(status(guard), 503);
  relay = nullptr;
  EXPECT_TRUE(wait_until([&] { return status(guard) == 200; }));
}

}  // namespace
}  // namespace sluice::test
