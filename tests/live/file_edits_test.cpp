#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <list>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "live/site.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Kind = RulesError::Kind;

const std::string in_memory = "store: {file: state} # kept";

TEST(FileEdits, RewriteTheFileAndKeepWhatWasSpent) {
  Site site(in_memory, allowing(3));
  const auto status = [&] { return fetch(site.assembly->address().port, "GET /").status(); };
  for (const int expected : {200, 200, 200, 429}) EXPECT_EQ(status(), expected);
  EXPECT_EQ(site.live().check(allowing(9)), std::nullopt);
  ASSERT_EQ(site.edit(allowing(5), "sale\nends"), std::nullopt);
  for (const int expected : {200, 200, 429}) EXPECT_EQ(status(), expected);
  EXPECT_EQ(read_file(site.file), rule_file(site.upstream, in_memory, allowing(5)));

  const server::RulesInForce rules = site.live().in_force();
  EXPECT_EQ(rules.revision.source, Revision::Source::edit);
  EXPECT_EQ(rules.revision.note, "sale\\x0Aends");
  EXPECT_EQ(rules.file_version, rules.revision.version);
  EXPECT_FALSE(rules.is_shared);
}

TEST(FileEdits, KeepTheLinkTheModeAndTheOwner) {
  Site site(in_memory);
  const fs::path real = site.files.path() / "real.yaml";
  fs::rename(site.file, real);
  fs::create_symlink("real.yaml", site.file);
  const uid_t owner = geteuid() == 0 ? 12345 : geteuid();
  ASSERT_EQ(chown(real.c_str(), owner, -1), 0);
  ASSERT_EQ(chmod(real.c_str(), 0640), 0);
  std::ifstream reader(real);

  ASSERT_EQ(site.edit(allowing(5)), std::nullopt);
  EXPECT_TRUE(fs::is_symlink(site.file));
  EXPECT_THAT(read_file(real), HasSubstr("count: 5"));
  struct stat status{};
  ASSERT_EQ(stat(real.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & ALLPERMS, 0640);
  EXPECT_EQ(status.st_uid, owner);
  EXPECT_THAT(std::string(std::istreambuf_iterator(reader), {}), HasSubstr("count: 100"));
}

TEST(FileEdits, ThatAreRefusedChangeNothing) {
  Site site(in_memory);
  const std::string before = read_file(site.file);
  const std::optional<RulesError> mistake =
      site.edit(allowing(5) + "b: {match: /b, limits: [{per: 1}]}");
  EXPECT_EQ(kind_of(mistake), Kind::invalid);
  EXPECT_EQ(mistake.value().line, 2);
  EXPECT_EQ(kind_of(site.edit(allowing(5) + std::string(LiveRules::max_policies_bytes, '#'))),
            Kind::invalid);
  EXPECT_EQ(kind_of(site.live().apply(allowing(5), {"000000000000"})), Kind::conflict);
  EXPECT_EQ(kind_of(site.live().roll_back("000000000000", {site.version()})),
            Kind::unknown_version);
  fs::permissions(site.file, fs::perms::owner_read);
  EXPECT_EQ(kind_of(site.edit(allowing(5))), Kind::read_only);
  EXPECT_EQ(read_file(site.file), before);
  EXPECT_EQ(site.limit(), 100);
  EXPECT_EQ(site.live().history().size(), 1);
}

TEST(FileEdits, DoNotEraseASaveThatIsNotInForce) {
  Site site(in_memory);
  site.save("all: {oops\n");
  EXPECT_EQ(kind_of(site.live().reload()), Kind::invalid);
  EXPECT_THAT(site.live().in_force().failure.value().problem, HasSubstr("rules.yaml:6"));
  EXPECT_THAT(site.live().nodes().at(0).error, HasSubstr("rules.yaml:6"));
  EXPECT_EQ(kind_of(site.edit(allowing(5))), Kind::conflict);
  EXPECT_THAT(read_file(site.file), HasSubstr("oops"));
  for (const auto& entry : fs::directory_iterator(site.files.path()))
    EXPECT_FALSE(entry.path().filename().string().starts_with(".rules")) << entry.path();
  site.save(allowing(7));
  EXPECT_TRUE(site.comes_to(7));
  EXPECT_TRUE(wait_until([&] { return !site.live().in_force().failure; }));
}

TEST(FileEdits, FromOneVersionHaveOneWinner) {
  Site site(in_memory);
  const std::string version = site.version();
  std::atomic<int> winners = 0;
  std::list<std::jthread> editors;
  for (int count = 1; count <= 6; ++count)
    editors.emplace_back(
        [&, count] { winners += site.live().apply(allowing(count), {version}) ? 0 : 1; });
  editors.clear();
  EXPECT_EQ(winners, 1);
}

TEST(FileEdits, HaveABoundedHistoryThatSurvivesARestart) {
  Site site(in_memory);
  for (int count = 1; count <= 25; ++count)
    ASSERT_EQ(site.edit(allowing(count), std::string(198, 'a') + "步步"), std::nullopt);
  site.restart();
  const std::vector<Revision> history = site.live().history();
  ASSERT_EQ(history.size(), LiveRules::max_history);
  EXPECT_EQ(history.front().policies, allowing(25));
  EXPECT_EQ(history.front().source, Revision::Source::edit);
  EXPECT_EQ(history.front().note, std::string(198, 'a'));
  EXPECT_EQ(fs::status(site.files.path() / "state.history").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  ASSERT_EQ(site.live().roll_back(history.back().version, {site.version()}), std::nullopt);
  EXPECT_EQ(site.limit(), 6);
  EXPECT_EQ(site.version(), history.back().version);

  site.stop();
  fs::resize_file(site.files.path() / "state.history", 300);
  site.restart();
  EXPECT_THAT(site.log(), HasSubstr("is damaged"));
  EXPECT_EQ(site.limit(), 6);
}

TEST(FileEdits, CanBringBackAnUpstreamThatOneRemoved) {
  const TestUpstream other;
  Site site(in_memory, "b: {match: /b, upstream: '" + other.url() + "'}\n");
  const std::string first = site.version();
  ASSERT_EQ(site.edit(allowing(5)), std::nullopt);
  EXPECT_EQ(kind_of(site.edit("c: {match: /c, upstream: '" + other.url() + "'}")), Kind::invalid);
  ASSERT_EQ(site.live().roll_back(first, {site.version()}), std::nullopt);
  EXPECT_EQ(fetch(site.assembly->address().port, "GET /b").status(), 200);
  EXPECT_EQ(other.requests().size(), 1);
}

TEST(Reloading, IsAllOrNothing) {
  Site site(in_memory);
  std::string elsewhere = rule_file(site.upstream, in_memory, allowing(5));
  site.files.write("rules.yaml", elsewhere.replace(elsewhere.find(":0"), 2, ":1"));
  EXPECT_THAT(site.live().reload().value().problem, HasSubstr("rules.yaml: listen: cannot change"));
  site.files.write("rules.yaml", rule_file(site.upstream, "store: {file: other}", allowing(5)));
  EXPECT_THAT(site.live().reload().value().problem, HasSubstr("store.file: names another store"));
  EXPECT_EQ(site.limit(), 100);
  EXPECT_EQ(site.live().in_force().revision.policies, allowing(100));
}

TEST(Reloading, PutsOffATuningOfTheStoreAndLoadsTheRest) {
  Site site(in_memory);
  site.files.write(
      "rules.yaml",
      rule_file(site.upstream, "store: {file: state, max_keys: 9, save_every: 1s}", allowing(5)));
  ASSERT_EQ(site.live().reload(), std::nullopt);
  EXPECT_EQ(site.limit(), 5);
  ASSERT_EQ(site.edit(allowing(6)), std::nullopt);
  EXPECT_THAT(site.live().in_force().failure.value().problem,
              HasSubstr("store.max_keys, store.save_every: the change waits for a restart"));
  EXPECT_EQ(occurrences(site.log(), "waits for a restart"), 1);
  site.save(allowing(7));
  ASSERT_EQ(site.live().reload(), std::nullopt);
  EXPECT_FALSE(site.live().in_force().failure);
}

TEST(Reloading, EndsWhenADrainBegins) {
  Site site(in_memory);
  site.assembly->drain();
  EXPECT_EQ(kind_of(site.edit(allowing(5))), Kind::unavailable);
  EXPECT_EQ(kind_of(site.live().reload()), Kind::unavailable);
}

TEST(Nodes, InMemoryAreThisOneWithItsReport) {
  Site site(in_memory);
  site.live().report_with([] { return "{}"; });
  const std::vector<server::Node> nodes = site.live().nodes();
  ASSERT_EQ(nodes.size(), 1);
  EXPECT_TRUE(nodes[0].is_this_node);
  EXPECT_EQ(nodes[0].rules_version, site.version());
  EXPECT_EQ(nodes[0].report, "{}");
}

}  // namespace
}  // namespace sluice::test
