#include <array>
#include <atomic>
#include <thread>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "redis/node.hpp"
#include "store/redis/keys.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::redis::slot_of;

/// Calls a guard from several threads for as long as it lives, over a rolling set of ids.
class Load {
 public:
  explicit Load(const Guard& guard) {
    for (std::jthread& thread : threads_) {
      thread = std::jthread([this, guard](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
          const int answer = status(guard, "load" + std::to_string(calls++ / 4));
          admitted += answer == 200;
          failed += answer == 503;
          std::this_thread::sleep_for(1ms);
        }
      });
    }
  }

  /// Waits for more admissions.
  [[nodiscard]] bool goes_on() const {
    return wait_until([this, before = admitted.load()] { return admitted > before + 20; });
  }
  /// Returns only if no call hangs.
  void stop() { threads_ = {}; }

  std::atomic<int> calls = 0;
  std::atomic<int> admitted = 0;
  std::atomic<int> failed = 0;

 private:
  std::array<std::jthread, 4> threads_;
};

void wait_for_copy(const RedisServer& replica, const StoreOptions& options) {
  ASSERT_TRUE(
      wait_until([&] { return !replica.ask({"KEYS", options.prefix + "*:spent"}).empty(); }));
}

TEST(Sentinel, AKilledPrimaryIsReplacedUnderLoadEvenWithTheListedSentinelGone) {
  SentinelSet set;
  StoreOptions options = set.store();
  options.redis = set.sentinels[0]->url();
  Node node(options);
  const Guard guard = node.guard(strict(1));
  Load load(guard);
  EXPECT_EQ(status(guard, "spent"), 200);
  wait_for_copy(set.replica, options);
  ASSERT_TRUE(wait_until([&] {
    return set.sentinels[2]->ask_one({"CLIENT", "LIST"}).find("cmd=hello") != std::string::npos ||
           set.sentinels[1]->ask_one({"CLIENT", "LIST"}).find("cmd=hello") != std::string::npos;
  }));
  set.sentinels[0]->kill();
  set.primary.kill();
  ASSERT_TRUE(node.logs("Redis is back"));
  EXPECT_TRUE(load.goes_on());
  EXPECT_EQ(status(guard, "spent"), 429);
  EXPECT_EQ(passes(guard, 3), 1);
  EXPECT_EQ(node.log().size(), 2);
}

TEST(Sentinel, APrimaryThatIsDemotedWithItsSocketsOpenIsLeft) {
  const SentinelSet set;
  const StoreOptions options = set.store();
  Node node(options);
  const Guard guard = node.guard(strict(1));
  Load load(guard);
  EXPECT_EQ(status(guard, "spent"), 200);
  wait_for_copy(set.replica, options);
  ASSERT_TRUE(wait_until(
      [&] { return set.sentinels[2]->ask_one({"SENTINEL", "FAILOVER", "main"}) == "OK"; }));
  ASSERT_TRUE(wait_until([&] { return set.replica.script_calls() > 0; }));
  EXPECT_EQ(status(guard, "spent"), 429);
  EXPECT_EQ(passes(guard, 3), 1);
  EXPECT_EQ(set.replica.ask({"KEYS", options.prefix + "*:1"}).size(), 1);
}

TEST(Cluster, SlotsAreTheServers) {
  for (const char* key : {"123456789", "a{b}c", "{}x", "x{}{y}", "{{a}}", "a{b", "短信{登录}"}) {
    EXPECT_EQ(std::to_string(slot_of(key)),
              shared<Cluster>().nodes[0]->ask_one({"CLUSTER", "KEYSLOT", key}))
        << key;
  }
}

TEST(Cluster, LimitsByAddressAndByAValueWithBracesBothHold) {
  Node node(shared<Cluster>().store());
  Policy policy = strict(1);
  policy.limits.push_back({.key = "ip", .count = 2, .per = 1h});
  const Guard guard = node.guard(policy);
  EXPECT_EQ(passes(guard, 3, "{138}"), 1);
  EXPECT_EQ(passes(guard, 3, "}{"), 1);
  EXPECT_EQ(status(guard, "139"), 429);
  EXPECT_THAT(node.log(), testing::IsEmpty());
}

TEST(Cluster, ShardBySpreadsAPolicyAndKeepsEachSubjectWhole) {
  const auto& cluster = shared<Cluster>();
  const StoreOptions options = cluster.store();
  Node node(options);
  Policy policy = strict(2);
  policy.limits.push_back({.key = "ip + param.id", .count = 3, .per = 1h});
  policy.shard_by = "exact(param.id)";
  const Guard guard = node.guard(policy);
  for (int id = 0; id < 60; ++id) {
    EXPECT_EQ(
        passes(guard, 1, fmt::format("ann{}", id)) + passes(guard, 3, fmt::format(" ANN{}", id)),
        2);
  }
  for (const auto& server : cluster.nodes)
    EXPECT_GT(server->ask({"KEYS", options.prefix + ":*"}).size(), 10);
}

TEST(Cluster, CountsStayExactWhileTheirSlotMoves) {
  const Cluster cluster;
  Node node(cluster.store());
  Policy policy = strict(2);
  policy.limits.push_back({.key = "global", .count = 1'000'000, .per = 1h});
  const Guard guard = node.guard(policy);
  EXPECT_EQ(passes(guard, 1), 1);
  Load load(guard);
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(load.goes_on());
    const auto migration = cluster.begin_migration(slot_of("policy"));
    EXPECT_TRUE(load.goes_on());
    migration.move_keys(5);
    EXPECT_EQ(passes(guard, 5, fmt::format("during{}", round)), 2);
    EXPECT_TRUE(load.goes_on());
    migration.finish();
  }
  EXPECT_TRUE(load.goes_on());
  load.stop();
  EXPECT_EQ(passes(guard, 5), 1);
  EXPECT_EQ(load.failed, 0);
  EXPECT_EQ(load.admitted, load.calls / 4 * 2 + std::min(load.calls % 4, 2));
  const Permit total = node.guard({.limits = {policy.limits[1]}}).admit({});
  EXPECT_EQ(total.quota()->remaining, 1'000'000 - load.admitted - 2 - 3 * 2 - 1);
}

TEST(Cluster, AKilledPrimaryIsReplacedUnderLoad) {
  Cluster cluster;
  RedisServer& primary = cluster.owner(slot_of("policy"));
  const RedisServer& replica = cluster.add_replica(primary);
  const StoreOptions options = store_at(primary.url());
  Node node(options);
  const Guard guard = node.guard(strict(1));
  Load load(guard);
  EXPECT_EQ(status(guard, "spent"), 200);
  wait_for_copy(replica, options);
  primary.kill();
  ASSERT_TRUE(node.logs("Redis is back"));
  EXPECT_TRUE(load.goes_on());
  EXPECT_EQ(status(guard, "spent"), 429);
}

}  // namespace
}  // namespace sluice::test
