#include <atomic>
#include <list>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/board.hpp>

#include "live/records.hpp"
#include "live/site.hpp"
#include "redis/documented_user.hpp"
#include "redis/servers.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;

std::string sharing(const std::string& url) {
  return fmt::format("store: {{redis: '{}', timeout: 20s}}", url);
}

class SharedEdits : public testing::Test {
 protected:
  [[nodiscard]] std::string stored(const std::string& key) const {
    return redis.ask_one({"GET", "sluice:v1:board:{rules}:" + key});
  }

  RedisServer redis;
  const std::string store = sharing(redis.url());
};

TEST_F(SharedEdits, ReachEveryNodeAndOneThatStartsLater) {
  Site first(store);
  Site second(store);
  const std::string file = read_file(first.file);
  const std::string of_file = first.version();
  ASSERT_EQ(first.edit(allowing(50), "tighter"), std::nullopt);
  EXPECT_EQ(first.limit(), 50);
  EXPECT_TRUE(second.comes_to(50));
  EXPECT_EQ(read_file(first.file), file);
  const server::RulesInForce rules = second.live().in_force();
  EXPECT_EQ(rules.revision.source, Revision::Source::edit);
  EXPECT_EQ(rules.revision.note, "tighter");
  EXPECT_EQ(rules.file_version, of_file);
  EXPECT_TRUE(rules.is_shared);

  first.stop();
  second.stop();
  second.restart();
  EXPECT_EQ(second.limit(), 50);
  first.restart();
  EXPECT_EQ(second.live().history().size(), 2);
  ASSERT_EQ(second.live().roll_back(of_file, {second.version()}), std::nullopt);
  EXPECT_TRUE(first.comes_to(100));
  EXPECT_EQ(first.live().in_force().revision.source, Revision::Source::file);
}

TEST_F(SharedEdits, FromOneVersionHaveOneWinner) {
  Site first(store);
  Site second(store);
  for (int round = 1; round <= 12; ++round) {
    const std::string version = first.live().history().front().version;
    std::atomic<int> winners = 0;
    std::list<std::jthread> editors;
    for (Site* site : {&first, &second}) {
      editors.emplace_back([&, site, count = 2 * round + (site == &first ? 0 : 1)] {
        winners += site->live().apply(allowing(count), {version}) ? 0 : 1;
      });
    }
    editors.clear();
    ASSERT_EQ(winners, 1);
  }
}

TEST_F(SharedEdits, KeepABoundedHistoryThatLeadsBackToTheFile) {
  Site site(store);
  for (int count = 1; count <= 25; ++count) ASSERT_EQ(site.edit(allowing(count)), std::nullopt);
  const std::vector<Revision> history = site.live().history();
  ASSERT_EQ(history.size(), LiveRules::max_history);
  EXPECT_EQ(history.at(1).policies, allowing(24));
  EXPECT_EQ(history.back().policies, allowing(100));
  EXPECT_EQ(redis.ask_one({"ZCARD", "sluice:v1:board:{rules}:history"}), "20");
}

TEST_F(SharedEdits, HoldUntilTheFilesPoliciesChangeAndThenStayGone) {
  Site site(store);
  ASSERT_EQ(site.edit(allowing(50)), std::nullopt);
  site.files.write("rules.yaml",
                   rule_file(site.upstream, store + "\nmax_body: 1KiB", allowing(100)));
  ASSERT_EQ(site.live().reload(), std::nullopt);
  EXPECT_EQ(site.limit(), 50);
  site.files.write("rules.yaml", rule_file(site.upstream, store + "\nadmin: {}", allowing(200)));
  ASSERT_NE(site.live().reload(), std::nullopt);
  EXPECT_EQ(site.limit(), 50);
  for (const int count : {200, 100}) {
    site.save(allowing(count));
    EXPECT_TRUE(site.comes_to(count));
  }
  site.restart();
  EXPECT_EQ(site.limit(), 100);
  EXPECT_EQ(site.live().history().size(), 4);
}

TEST_F(SharedEdits, StayWithTheirFileDuringARollingDeploy) {
  Site old_node(store);
  ASSERT_EQ(old_node.edit(allowing(50)), std::nullopt);
  Site new_node(store, allowing(200));
  EXPECT_EQ(new_node.limit(), 200);
  EXPECT_EQ(Site(store).limit(), 50);
  ASSERT_EQ(new_node.edit(allowing(150)), std::nullopt);
  EXPECT_EQ(old_node.live().history().front().policies, allowing(50));

  old_node.save(allowing(200));
  EXPECT_TRUE(old_node.comes_to(150));
  EXPECT_EQ(occurrences(old_node.log(), "version " + server::version_of(allowing(200))), 0);
  (void)old_node.live().history();
  EXPECT_EQ(Site(store).limit(), 100);
}

TEST_F(SharedEdits, ThatANodeCannotLoadShowInItsHeartbeat) {
  Site able(store + "\ntrusted_proxies: []");
  Site unable(store);
  const std::string by_address = "all: {match: /**, limits: [{key: ip, count: 7}]}\n";
  ASSERT_EQ(able.edit(by_address), std::nullopt);
  EXPECT_TRUE(wait_until([&] { return !able.live().nodes().at(1).error.empty(); }));
  EXPECT_THAT(able.live().nodes().at(1).error, HasSubstr("trusted_proxies"));
  EXPECT_EQ(unable.limit(), 100);
  EXPECT_EQ(occurrences(unable.log(), "does not fit"), 1);
  unable.restart();
  EXPECT_EQ(unable.limit(), 100);

  unable.files.write("rules.yaml", read_file(able.file));
  ASSERT_EQ(unable.live().reload(), std::nullopt);
  EXPECT_EQ(unable.limit(), 7);
  EXPECT_FALSE(unable.live().in_force().failure);
}

TEST_F(SharedEdits, WrittenStraightToRedisAreCheckedAsAnyOther) {
  Site site(store);
  const TestUpstream other;
  Board board(StoreOptions{.redis = redis.url()}, "stranger");
  const Revision diverting = server::new_revision(
      "all: {match: /**, upstream: '" + other.url() + "'}\n", Revision::Source::edit);
  std::int64_t serial = 0;
  for (const auto& [record, problem] : {std::pair(record_of(diverting), "may use only"),
                                        std::pair(std::string("junk"), "damaged")}) {
    serial = board.post(site.version(), serial, record).value();
    (void)site.live().history();
    EXPECT_THAT(site.live().in_force().failure.value().problem, HasSubstr(problem));
    EXPECT_EQ(site.limit(), 100);
  }
  ASSERT_EQ(site.edit(allowing(5)), std::nullopt);
  EXPECT_FALSE(site.live().in_force().failure);
}

TEST_F(SharedEdits, OutliveAFlushAndAnOutage) {
  Site site(store);
  const std::string edit = "edit:" + site.version();
  ASSERT_EQ(site.edit(allowing(50)), std::nullopt);
  const std::string record = stored(edit);
  ASSERT_THAT(record, HasSubstr(allowing(50)));
  redis.ask({"FLUSHALL"});
  EXPECT_TRUE(wait_until([&] { return stored(edit) == record; }));

  redis.kill();
  EXPECT_EQ(kind_of(site.edit(allowing(5))), RulesError::Kind::unavailable);
  EXPECT_EQ(site.live().reload(), std::nullopt);
  EXPECT_EQ(site.limit(), 50);
  EXPECT_EQ(site.live().nodes().size(), 1);
  EXPECT_EQ(site.live().history().size(), 2);
  Site late(store);
  EXPECT_EQ(late.limit(), 100);
  EXPECT_EQ(occurrences(site.log(), "cannot reach this node"), 1);
  redis.start();
  EXPECT_TRUE(late.comes_to(50));
}

TEST_F(SharedEdits, NodesSeeEachOtherUntilOneStops) {
  Site first(store);
  Site second(store, allowing(200));
  second.live().report_with([] { return "{\n\n}"; });
  ASSERT_TRUE(wait_until([&] { return first.live().nodes().at(1).report == "{\n\n}"; }));
  const server::Node seen = first.live().nodes().at(1);
  const server::Node own = second.live().nodes().at(0);
  EXPECT_EQ(std::tie(seen.id, seen.host, seen.sluice_version),
            std::tie(own.id, own.host, own.sluice_version));
  EXPECT_EQ(seen.started, std::chrono::floor<std::chrono::milliseconds>(own.started));
  EXPECT_EQ(seen.rules_version, second.version());
  EXPECT_FALSE(seen.is_this_node);
  second.stop();
  EXPECT_EQ(first.live().nodes().size(), 1);
}

TEST_F(SharedEdits, GoOnWhenTheLoginChangesButNotTheCounts) {
  Site site(store);
  const auto reload_with = [&](const std::string& settings) {
    site.files.write("rules.yaml", rule_file(site.upstream, settings, allowing(5)));
    return site.live().reload().value_or(RulesError()).problem;
  };
  EXPECT_THAT(reload_with(""), HasSubstr("store.redis: names another"));
  EXPECT_THAT(reload_with(sharing("redis://" + redis.address() + "/2")), HasSubstr("store.redis"));
  EXPECT_THAT(reload_with("store: {prefix: b, redis: '" + redis.url() + "'}"),
              HasSubstr("store.prefix"));
  EXPECT_EQ(site.limit(), 100);
  EXPECT_EQ(reload_with(sharing("redis://:hunter2@" + redis.address())), "");
  EXPECT_EQ(site.limit(), 5);
  EXPECT_THAT(site.live().nodes().at(0).error, HasSubstr("store.redis: the change waits"));
  EXPECT_EQ(occurrences(site.log(), "hunter2"), 0);
}

TEST_F(SharedEdits, AReportOverTheBoundStaysWithItsNode) {
  Site first(store);
  Site second(store);
  second.live().report_with([] { return std::string(LiveRules::max_report_bytes + 1, 'x'); });
  (void)second.live().history();
  EXPECT_EQ(first.live().nodes().at(1).report.size(), 0);
  EXPECT_EQ(second.live().nodes().at(0).report.size(), LiveRules::max_report_bytes + 1);
}

TEST_F(SharedEdits, ACrashedNodeLapsesAndTakesItsEditWithIt) {
  Site site(store);
  Board crashed(StoreOptions{.redis = redis.url()}, "crashed");
  (void)crashed.beat("older", 0, "id crashed\n\n");
  ASSERT_TRUE(crashed.post("older", 0, "record"));
  (void)site.live().history();
  EXPECT_EQ(site.live().nodes().size(), 2);
  EXPECT_EQ(crashed.edit("older").record, "record");
  redis.ask({"ZINCRBY", "sluice:v1:board:{rules}:nodes", "-10000", "crashed older"});
  EXPECT_EQ(site.live().nodes().size(), 1);
  EXPECT_TRUE(wait_until([&] { return crashed.edit("older").serial == 0; }));
}

TEST(SharedEditsAccess, NeedOnlyTheDocumentedGrantsAndLeaveNoKeyForEver) {
  const RedisServer redis(documented_user("sluice"));
  const std::string store = sharing("redis://app:p%40ss%3Aw%2Frd@" + redis.address());
  Site first(store);
  for (int count = 1; count <= 22; ++count) ASSERT_EQ(first.edit(allowing(count)), std::nullopt);
  Site second(store, allowing(200));
  EXPECT_EQ(first.live().nodes().size(), 2);
  first.stop();
  EXPECT_EQ(second.live().history().size(), LiveRules::max_history);
  EXPECT_THAT(redis.ask({"ACL", "LOG"}), testing::IsEmpty());
  const Answer keys = redis.ask({"KEYS", "*"});
  EXPECT_GE(keys.size(), 4);
  for (const std::string& key : keys) EXPECT_GT(std::stoll(redis.ask_one({"PTTL", key})), 0) << key;
}

TEST(SharedEditsOnACluster, FollowTheirSlot) {
  const Cluster cluster;
  Site first(sharing(cluster.nodes.at(0)->url()));
  Site second(sharing(cluster.nodes.at(1)->url()));
  ASSERT_EQ(first.edit(allowing(50)), std::nullopt);
  EXPECT_TRUE(second.comes_to(50));
  const auto migration = cluster.begin_migration(
      std::stoi(cluster.nodes.at(0)->ask_one({"CLUSTER", "KEYSLOT", "rules"})));
  while (migration.move_keys(1)) {
  }
  migration.finish();
  EXPECT_TRUE(wait_until([&] { return !second.edit(allowing(60)); }));
  EXPECT_TRUE(first.comes_to(60));
  EXPECT_EQ(first.live().nodes().size(), 2);
}

}  // namespace
}  // namespace sluice::test
