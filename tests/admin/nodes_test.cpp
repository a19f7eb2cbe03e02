#include <future>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "admin/shop.hpp"
#include "redis/node.hpp"
#include "store/lock_holder.hpp"
#include "store/memory/memory_store.hpp"
#include "store/redis/redis_store.hpp"
#include "store/shared/shared_store.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using State = CallerClaim::State;
using testing::IsEmpty;

const std::string guarded = R"(
 login:
   failure: {status: 401}
   shard_by: user
   limits: [{key: ip + user, count: 2, per: 1h, counts: failures, ban: 2h}]
 sms:
   limits: [{key: user, count: 1, per: 1h, algorithm: token_bucket}]
 pay:
   idempotent: {key: header.Idempotency-Key, window: 1h}
 stock:
   lock: {key: param.sku, lease: 1h, max_hold: 2h, wait: 25s}
 java:
   lock: {name: 'a*', key: param.sku, naming: redisson, lease: 1h, max_hold: 2h}
)";
const Call ann{.ip = "203.0.113.5",
               .user = "ann",
               .params = {{"sku", "7"}},
               .headers = {{"Idempotency-Key", "k"}}};

enum class Backend { memory, redis, cluster };

/// The operator's node, and the customer's.
class AnyStore : public testing::TestWithParam<Backend> {
 protected:
  const EngineOptions options{.store = GetParam() == Backend::memory ? StoreOptions()
                                       : GetParam() == Backend::redis
                                           ? store_at(shared<RedisServer>().url())
                                           : shared<Cluster>().store()};
  const Shop desk{guarded, options};
  const Shop other{guarded, options};
  const Shop& front = GetParam() == Backend::memory ? desk : other;
};

TEST_P(AnyStore, AResetAndABanHoldAtOnceOnAnotherNode) {
  const CallerFields named = {{"user", "ann"}, {"ip", "203.0.113.5"}, {"Idempotency-Key", "k"}};
  front.fail("login", ann);
  front.fail("login", ann);
  front.admit("pay", ann).finish(Outcome::success);
  EXPECT_EQ(front.passes("login", ann) + front.passes("pay", ann) + front.passes("sms", ann, 3), 1);

  const CallerReport before = desk.inspect(named);
  EXPECT_GT(before.limits.at(0).banned_for, 1h);
  EXPECT_EQ(before.claims.at(1).state, State::done);
  EXPECT_GT(before.claims.at(1).expires_in, 50min);
  EXPECT_EQ(desk.reset(named).changed(), 3);
  front.fail("login", ann);
  EXPECT_EQ(desk.inspect(named).limits.at(0).quota->remaining, 1);
  EXPECT_EQ(front.passes("pay", ann) + front.passes("sms", ann), 2);

  EXPECT_EQ(desk.callers.ban({named}, 72h)->changed(), 2);
  for (const char* policy : {"login", "sms"})
    EXPECT_GT(front.admit(policy, ann).rejection().retry_after, 71h) << policy;
}

TEST_P(AnyStore, AResetLeavesWorkThatIsRunning) {
  const Permit paying = front.admit("pay", ann);
  const Permit stocking = front.admit("stock", ann);
  const CallerReport report = desk.reset({{"user", "ann"}, {"Idempotency-Key", "k"}, {"sku", "7"}});
  EXPECT_EQ(report.changed(), 0);
  EXPECT_EQ(report.claims.at(1).state, State::running);
  EXPECT_EQ(report.claims.at(2).state, State::held);
  EXPECT_EQ(report.claims.at(2).holder, detail::this_process());
  EXPECT_EQ(front.passes("pay", ann), 0);
}

TEST_P(AnyStore, LocksAreListedOldestFirstAndForcedOneHoldingAtATime) {
  EXPECT_THAT(desk.callers.locks()->locks, IsEmpty());
  Permit stuck = front.admit("stock", ann);
  const Permit foreign = front.admit("java", {.params = {{"sku", "x y"}}});
  const HeldLocks held = desk.callers.locks().value();
  EXPECT_TRUE(held.complete);
  ASSERT_EQ(held.locks.size(), 2);
  EXPECT_THAT((std::vector{held.locks[0].key, held.locks[1].key}),
              testing::UnorderedElementsAre("lock:stock:7", "a*:x y"));
  EXPECT_GE(held.locks[0].age, held.locks[1].age);
  const HeldLock lock = *std::ranges::find(held.locks, "lock:stock:7", &HeldLock::key);
  EXPECT_EQ(lock.holder, detail::this_process());
  EXPECT_LT(lock.age.value(), 10min);
  EXPECT_GT(lock.expires_in, 50min);

  std::promise<Permit> waiter;
  std::as_const(front.engine).guard("stock").admit(ann, [&](Permit permit) {
    waiter.set_value(std::move(permit));
  });
  EXPECT_EQ(desk.callers.force_unlock(lock.key, lock.holding)->locks.size(), 1);
  const Permit next = waiter.get_future().get();
  EXPECT_GT(next.fence(), stuck.fence());
  EXPECT_THAT(desk.callers.force_unlock(lock.key, lock.holding)->locks, IsEmpty());
  stuck.finish(Outcome::success);
  EXPECT_EQ(desk.callers.locks()->locks.size(), 2);
  EXPECT_EQ(desk.callers.force_unlock("a*:x y")->locks.size(), 1);
}

TEST_P(AnyStore, AHolderLearnsThatItsLockWasForced) {
  Shop shop(guarded, options);
  const Lease lease = shop.engine.mutex("job", {.lease = 3s}).try_lock_for(0s);
  ASSERT_EQ(shop.callers.force_unlock("lock:job")->locks.size(), 1);
  EXPECT_TRUE(wait_until([&] { return lease.lost(); }));
}

INSTANTIATE_TEST_SUITE_P(Stores, AnyStore,
                         testing::Values(Backend::memory, Backend::redis, Backend::cluster));

TEST(OnRedis, AnotherSystemsLockIsListedAndNoOtherKeyCanBeForced) {
  const RedisServer redis;
  const Shop shop(guarded, {.store = store_at(redis.url())});
  redis.ask({"HSET", "a*:9", "0b9e-uuid:17", "2"});
  redis.ask({"HSET", "ab:9", "name", "Ann"});
  const HeldLocks held = shop.callers.locks().value();
  ASSERT_EQ(held.locks.size(), 1);
  EXPECT_EQ(held.locks[0].holder, "0b9e-uuid:17");
  EXPECT_EQ(held.locks[0].age, std::nullopt);
  EXPECT_THAT(shop.callers.force_unlock("ab:9")->locks, IsEmpty());
  EXPECT_EQ(shop.callers.force_unlock("a*:9")->locks.size(), 1);
  EXPECT_THAT(redis.ask({"KEYS", "a*"}), testing::ElementsAre("ab:9"));

  redis.ask({"EVAL", "for i = 1, 1200 do redis.call('HSET', 'a*:' .. i, 'java:1', 1) end", "0"});
  const HeldLocks many = shop.callers.locks().value();
  EXPECT_EQ(many.locks.size(), 1000);
  EXPECT_FALSE(many.complete);
}

TEST(OnRedis, TheDocumentedGrantsAreEnoughAndABansKeyLastsAsLongAsIt) {
  const std::string page = read_file(SLUICE_SOURCE_DIR "/docs/redis.md");
  const std::size_t grants = page.find("~shop:*");
  const RedisServer redis("user app on >pw " +
                          page.substr(grants, page.find('\n', grants) - grants) + "\n");
  const Shop shop(
      guarded,
      {.store = {.redis = "redis://app:pw@" + redis.address(), .prefix = "shop", .timeout = 20s}});
  const Permit stuck = shop.admit("stock", ann);
  EXPECT_EQ(shop.callers.ban({{{"user", "ann"}, {"ip", "203.0.113.5"}}}, 72h)->changed(), 2);
  const Answer keys = redis.ask({"KEYS", "shop:*ann*"});
  EXPECT_EQ(keys.size(), 2);
  for (const std::string& key : keys) EXPECT_GT(std::stoll(redis.ask_one({"TTL", key})), 71 * 3600);
  EXPECT_EQ(shop.reset({{"user", "ann"}}).changed(), 1);
  EXPECT_EQ(shop.callers.locks()->locks.size(), 1);
  EXPECT_EQ(shop.callers.force_unlock("lock:stock:7")->locks.size(), 1);
  EXPECT_THAT(redis.ask({"ACL", "LOG"}), IsEmpty());
}

TEST(OnRedis, NothingStandsInForAStoreThatIsDown) {
  RedisServer redis;
  const Shop shop(guarded, {.store = store_at(redis.url())});
  EXPECT_EQ(shop.passes("sms", ann), 1);
  EXPECT_TRUE(shop.engine.stats().healthy);
  redis.kill();
  EXPECT_TRUE(wait_until([&] { return !shop.engine.stats().healthy; }));
  const CallerQuery query{{{"user", "ann"}}};
  EXPECT_FALSE(shop.callers.inspect(query) || shop.callers.reset(query) ||
               shop.callers.ban(query, 1h));
  EXPECT_FALSE(shop.callers.locks() || shop.callers.force_unlock("lock:stock:7"));
  EXPECT_EQ(shop.passes("sms", ann), 0);
}

/// Another node, whose memory can be read without an outage.
class WatchedNode {
 public:
  WatchedNode(const StoreOptions& options, Duration sync)
      : store_(
            std::make_shared<detail::redis::RedisStore>(options, [](LogLevel, std::string_view) {}),
            memory_, nullptr) {
    const detail::MeterSpec spec{.policy = "p",
                                 .identity = "l",
                                 .rule = detail::make_rule(Limit{.count = 1000, .per = 1h}),
                                 .named = true,
                                 .sync = detail::to_micros(sync)};
    meter_ = store_.meter(spec);
    mirror_ = memory_->meter(spec);
  }

  detail::Charge call() { return act(store_, *meter_, detail::Action::spend); }
  detail::Reading mirrored() { return act(*memory_, *mirror_, detail::Action::inspect).reading; }

 private:
  static detail::Charge act(detail::Store& store, const detail::Meter& meter,
                            detail::Action action) {
    detail::Group group;
    group.action = action;
    group.charges.push_back({.meter = &meter, .subject = group.keep("ann")});
    std::promise<void> settled;
    std::future<void> done = settled.get_future();
    store.settle(group, [kept = std::make_shared<std::promise<void>>(std::move(settled))] {
      kept->set_value();
    });
    done.wait();
    return group.charges.front();
  }

  std::shared_ptr<detail::MemoryStore> memory_ =
      std::make_shared<detail::MemoryStore>(default_max_keys, nullptr);
  detail::SharedStore store_;
  std::shared_ptr<const detail::Meter> meter_;
  std::shared_ptr<const detail::Meter> mirror_;
};

TEST(OnRedis, AnotherNodeCorrectsItsMirrorAndItsLeasesUnasked) {
  const StoreOptions store = store_at(shared<RedisServer>().url());
  const Shop desk(" p: {limits: [{name: l, key: user, count: 1000, per: 1h}]}", {.store = store});
  WatchedNode node(store, 1min);
  for (int i = 0; i < 40; ++i) node.call();
  ASSERT_TRUE(wait_until([&] { return node.call().venue == detail::Venue::lease; }));

  EXPECT_EQ(desk.callers.ban({{{"user", "ann"}}}, 5h)->changed(), 1);
  EXPECT_TRUE(wait_until([&] { return is_banned(node.mirrored()); }));
  EXPECT_FALSE(node.call().reading.fits);
  EXPECT_EQ(desk.reset({{"user", "ann"}}).changed(), 1);
  EXPECT_TRUE(wait_until([&] { return node.mirrored() == detail::Reading{.fits = true}; }));
}

}  // namespace
}  // namespace sluice::test
