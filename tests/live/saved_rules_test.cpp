#include "live/saved_rules.hpp"

#include <fstream>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/error.hpp>

#include "support/temp_dir.hpp"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

const std::string head = "listen: 127.0.0.1:0\nupstream: http://127.0.0.1:1\n";

std::string named(const std::string& policy) {
  return head + "policies:\n  " + policy + ": {match: /**}\n";
}

class Saving : public testing::Test {
 protected:
  void start(const fs::path& file) {
    saved.emplace(file);
    saved->accept(saved->read_at_start().bytes());
  }
  /// Lets time pass, and gives each file that is loaded meanwhile and each problem.
  std::string pass(Duration time) {
    std::string seen;
    for (const auto end = now + time; now < end; now += 100ms) {
      try {
        if (std::optional<RuleText> text = saved->read_if_saved(now)) {
          saved->accept(text->bytes());
          seen += text->bytes();
        }
      } catch (const ConfigError& error) {
        seen += error.what();
      }
    }
    return seen;
  }

  const TempDir files;
  const fs::path rules = files.write("rules.yaml", named("a"));
  std::optional<server::SavedRules> saved;
  server::SavedRules::Time now{1h};
};

TEST_F(Saving, InPlaceOrByRenamingIsLoadedOnceItRests) {
  start(rules);
  EXPECT_EQ(pass(1s), "");
  files.write("rules.yaml", named("b"));
  EXPECT_EQ(pass(200ms), "");
  EXPECT_EQ(pass(100ms), named("b"));
  fs::rename(files.write("rules.yaml.tmp", named("c")), rules);
  EXPECT_EQ(pass(1min), named("c"));
  files.write("neighbour", "x");
  files.write("rules.yaml", named("c"));
  EXPECT_EQ(pass(1min), "");
}

TEST_F(Saving, ASwapOfLinksIsLoaded) {
  const auto publish = [&](const std::string& folder, const std::string& policy) {
    fs::create_directory(files.path() / folder);
    files.write(folder + "/r", named(policy));
    fs::create_symlink(folder, files.path() / "..data_tmp");
    fs::rename(files.path() / "..data_tmp", files.path() / "..data");
  };
  publish("..1", "a");
  fs::create_symlink("..data/r", files.path() / "r");
  start(files.path() / "r");
  publish("..2", "b");
  fs::remove_all(files.path() / "..1");
  EXPECT_EQ(pass(1s), named("b"));
  publish("..3", "c");
  EXPECT_EQ(pass(1s), named("c"));
  std::ofstream writer(files.path() / "..3/r");
  writer << named("d") << std::flush;
  EXPECT_EQ(pass(5s), "");
}

TEST_F(Saving, AValidHalfWaitsForItsWriterToClose) {
  start(rules);
  for (const bool is_new_file : {false, true}) {
    if (is_new_file) fs::rename(rules, files.path() / "rules.yaml~");
    std::ofstream writer(rules);
    writer << named("b") << std::flush;
    EXPECT_EQ(pass(9s), "");
    EXPECT_FALSE(saved->read_on_request(now));
    const std::string rest = is_new_file ? "  d: {match: /d}\n" : "  c: {match: /c}\n";
    writer << rest;
    writer.close();
    EXPECT_EQ(pass(1s), named("b") + rest);
  }
}

TEST_F(Saving, AWriterThatNeverClosesIsReportedAndCanBeOverruled) {
  start(rules);
  std::ofstream writer(rules);
  writer << named("b") << std::flush;
  EXPECT_EQ(pass(10s), "");
  EXPECT_THAT(pass(100ms), HasSubstr("has not closed"));
  EXPECT_EQ(pass(1min), "");
  EXPECT_EQ(saved->read_on_request(now).value().bytes(), named("b"));
}

TEST_F(Saving, AScriptThatAppendsIsWaitedFor) {
  start(rules);
  files.write("rules.yaml", head);
  EXPECT_EQ(pass(3s), "");
  std::ofstream(rules, std::ios::app) << named("b").substr(head.size());
  EXPECT_EQ(pass(1s), named("b"));
  files.write("rules.yaml", head);
  EXPECT_EQ(pass(4s), head);
}

TEST_F(Saving, AFileCutWithinALineIsLoadedOnlyOnRequest) {
  const std::string whole = head + "client_ip_header: X-Real-IP\n";
  start(files.write("rules.yaml", whole));
  fs::resize_file(rules, whole.size() - 2);
  std::ofstream(rules, std::ios::app).close();
  EXPECT_THAT(pass(1min), HasSubstr("cut off"));
  EXPECT_EQ(saved->read_on_request(now).value().rules().client_ip_header, "X-Real-I");
  files.write("rules.yaml", whole.substr(0, whole.size() - 1));
  EXPECT_EQ(pass(1min), whole.substr(0, whole.size() - 1));
}

TEST_F(Saving, AMissingFileIsReportedOnceAndLoadedWhenItIsBack) {
  start(rules);
  fs::remove(rules);
  EXPECT_THAT(pass(1s), HasSubstr("cannot read"));
  EXPECT_EQ(pass(1min), "");
  files.write("rules.yaml", named("a"));
  EXPECT_EQ(pass(1s), named("a"));
}

TEST_F(Saving, ASecretFileCountsToo) {
  start(rules);
  const std::string signing = named("a") + "apps: {p: {secrets: [{file: key}]}}\n";
  files.write("rules.yaml", signing);
  EXPECT_THAT(pass(1s), HasSubstr("cannot read"));
  files.write("key", std::string(32, 'a'));
  EXPECT_EQ(pass(1s), signing);
  std::ofstream writer(files.path() / "key");
  writer << std::string(32, 'b') << std::flush;
  EXPECT_EQ(pass(5s), "");
  writer.close();
  EXPECT_EQ(pass(1s), signing);
}

TEST_F(Saving, AChangedFileThatIsCutWithinALineIsNotLoadedEither) {
  const std::string limits =
      "policies:\n  a:\n    match: /**\n    limits:\n      - count: 1000\n        key: global\n";
  start(files.write("rules.yaml", head + "trusted_proxies: []\n" + limits));
  const std::string changed = head + "trusted_proxies: [::1]\n" + limits;
  files.write("rules.yaml", changed.substr(0, changed.find("1000") + 2));
  EXPECT_THAT(pass(1min), HasSubstr("cut off"));
  const std::string shorter = changed.substr(0, changed.find("1000") + 4);
  files.write("rules.yaml", shorter);
  EXPECT_EQ(pass(1min), shorter);
}

}  // namespace
}  // namespace sluice::test
