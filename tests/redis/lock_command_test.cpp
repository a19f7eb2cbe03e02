#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "redis/servers.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

/// Prints the id of a child of its own, and waits for it.
constexpr const char* parent_and_child = "sleep 100 & echo $!; wait";

class LockCommand : public testing::Test {
 protected:
  void write_rules(const std::string& more) {
    rules = files.write(
        "rules.yaml", fmt::format("store: {{ redis: '{}', timeout: 20s }}\n{}", redis.url(), more));
  }
  void SetUp() override { write_rules(""); }

  ChildProcess lock(const Words& options, const Words& command) const {
    Words words{SLUICE_COMMAND, "lock", rules, "job"};
    words.insert(words.end(), options.begin(), options.end());
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    return ChildProcess(words, {"SLUICE_FENCE=outer"});
  }
  ChildProcess script(Words options, const std::string& text) const {
    options.insert(options.end(), {"--at-least", "0s"});
    return lock(options, {"sh", "-c", text});
  }

  RedisServer redis;
  TempDir files;
  std::string rules;
};

std::string first_line(const ChildProcess& process) {
  EXPECT_TRUE(wait_until([&] { return process.out().ends_with('\n'); })) << process.err();
  return process.out().substr(0, process.out().find('\n'));
}

bool is_running(const std::string& pid) {
  const std::string stat = read_file("/proc/" + pid + "/stat");
  return !stat.empty() && stat.find(") Z") == std::string::npos;
}

TEST_F(LockCommand, PassesArgumentsUntouchedAndTheExitStatus) {
  ChildProcess echo = lock({"--at-least", "0s"},
                           {"printf", "%s|", "$HOME; *", "", "--wait", "--", "[a,b]", "serve"});
  EXPECT_EQ(echo.wait(), 0);
  EXPECT_EQ(echo.out(), "$HOME; *||--wait|--|[a,b]|serve|");
  EXPECT_EQ(echo.err(), "");
  EXPECT_EQ(script({}, "exit 7").wait(), 7);
  EXPECT_EQ(script({}, "kill -KILL $$").wait(), 128 + SIGKILL);
  EXPECT_EQ(lock({}, {files.path() / "missing"}).wait(), 127);
  EXPECT_EQ(lock({}, {rules}).wait(), 126);
}

TEST_F(LockCommand, GivesTheCommandNoDescriptorOfItsOwn) {
  ChildProcess plain({"sh", "-c", "ls /proc/self/fd"});
  ChildProcess locked = script({}, "ls /proc/self/fd");
  ASSERT_EQ(plain.wait(), 0);
  ASSERT_EQ(locked.wait(), 0);
  EXPECT_EQ(locked.out(), plain.out());
}

TEST_F(LockCommand, ExcludesOthersAndHandsOverWithAHigherFence) {
  ChildProcess holder = script({"--value", "a"}, "echo $SLUICE_FENCE; exec sleep 100");
  const std::string fence = first_line(holder);
  ChildProcess waiter = script({"--value", "a", "--wait", "1m"}, "echo $SLUICE_FENCE");
  ChildProcess refused = script({"--value", "a"}, "echo ran");
  EXPECT_EQ(refused.wait(), 75);
  EXPECT_EQ(refused.out() + waiter.out(), "");
  EXPECT_EQ(script({"--value", "b"}, "true").wait(), 0);
  holder.signal(SIGTERM);
  EXPECT_EQ(holder.wait(), 128 + SIGTERM);
  EXPECT_EQ(waiter.wait(), 0);
  EXPECT_GT(std::stoll(waiter.out()), std::stoll(fence));
}

TEST_F(LockCommand, AShortJobIsNotRunAgainByALateHost) {
  ChildProcess early = lock({"--at-least", "1h"}, {"sh", "-c", "echo $$; exit 3"});
  const std::string pid = first_line(early);
  ASSERT_TRUE(wait_until([&] { return !std::filesystem::exists("/proc/" + pid); }));
  EXPECT_EQ(script({}, "true").wait(), 75);
  early.signal(SIGTERM);
  EXPECT_EQ(early.wait(), 3);

  const auto start = std::chrono::steady_clock::now();
  EXPECT_EQ(lock({}, {"true"}).wait(), 0);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(5));
}

TEST_F(LockCommand, HoldsTheLockUntilBackgroundChildrenEnd) {
  ChildProcess holder = script({}, "sleep 100 & echo $!");
  const std::string child = first_line(holder);
  EXPECT_EQ(script({}, "true").wait(), 75);
  kill(std::stoi(child), SIGTERM);
  EXPECT_EQ(holder.wait(), 0);
}

TEST_F(LockCommand, NothingOutlivesAKilledSluice) {
  ChildProcess holder = script({}, parent_and_child);
  const std::string child = first_line(holder);
  ASSERT_TRUE(is_running(child));
  kill(-holder.pid(), SIGKILL);
  EXPECT_TRUE(wait_until([&] { return !is_running(child); }));
}

TEST_F(LockCommand, ALostLeaseStopsEvenChildrenThatIgnoreTerm) {
  ChildProcess holder = script(
      {"--lease", "3s"}, "trap '' TERM; sleep 100 & trap 'echo term; exit' TERM; echo $!; wait");
  const std::string child = first_line(holder);
  redis.ask({"FLUSHALL"});
  EXPECT_EQ(holder.wait(), 124);
  EXPECT_THAT(holder.out(), HasSubstr("term"));
  EXPECT_THAT(holder.err(), HasSubstr("lost the lock job"));
  EXPECT_FALSE(is_running(child));
}

TEST_F(LockCommand, StopsTheCommandAtMaxHold) {
  EXPECT_EQ(script({"--max-hold", "300ms"}, parent_and_child).wait(), 124);
}

TEST_F(LockCommand, StopsAndRunsNothingWhileRedisIsDown) {
  ChildProcess holder = script({"--lease", "2s"}, parent_and_child);
  const std::string child = first_line(holder);
  redis.kill();
  ChildProcess refused = script({}, "echo ran");
  EXPECT_EQ(refused.wait(), 69);
  EXPECT_EQ(refused.out(), "");
  EXPECT_EQ(holder.wait(), 124);
  EXPECT_FALSE(is_running(child));
}

TEST_F(LockCommand, IsNamedAsThePolicysLockIs) {
  write_rules("policies: { report: { lock: { name: job, naming: redisson } } }");
  redis.ask({"HSET", "job", "a-java-thread", "1"});
  EXPECT_EQ(script({}, "true").wait(), 75);
  EXPECT_EQ(script({"--naming", "sluice"}, "true").wait(), 0);
}

TEST_F(LockCommand, NamesAMistakeAndRunsNothing) {
  const auto complaint = [&](const Words& options, const Words& command = {"echo", "ran"}) {
    ChildProcess process = lock(options, command);
    EXPECT_EQ(process.wait(), 2);
    EXPECT_EQ(process.out(), "");
    return process.err();
  };
  EXPECT_THAT(complaint({"--wait", "60"}), HasSubstr("--wait: 60 has no unit"));
  EXPECT_THAT(complaint({"--lease", "1ms"}), HasSubstr("--lease: "));
  EXPECT_THAT(complaint({"--naming", "java"}), HasSubstr("redisson"));
  EXPECT_THAT(complaint({"--at-least", "2d"}), HasSubstr("longer than --max-hold"));
  EXPECT_THAT(complaint({}, {}), HasSubstr("after --"));
  files.write("rules.yaml", "store: memory");
  EXPECT_THAT(complaint({}), HasSubstr("has no Redis"));
}

}  // namespace
}  // namespace sluice::test
