#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <optional>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sluice/sluice.hpp>

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr HttpRequest login_request{.method = "POST", .target = "/login", .peer = "203.0.113.5"};

Rules login_rules(std::int64_t count) {
  return {
      .policies = {{"login", {.match = {"POST /login"}, .limits = {{.count = count, .per = 1h}}}}}};
}

int passes(const Engine& engine, int requests) {
  int passed = 0;
  for (int i = 0; i < requests; ++i)
    passed += static_cast<bool>(engine.route(login_request).admit(login_request));
  return passed;
}

TEST(Guard, RefusesASecondSmsToOnePhone) {
  Engine engine({.clock = std::make_shared<ManualClock>()});
  const Guard sms =
      engine.guard("sms", {.limits = {{.key = "param.mobile", .count = 1, .per = 1min},
                                      {.key = "ip", .count = 20, .per = 1h}}});
  EXPECT_TRUE(sms.admit(Call{.ip = "203.0.113.5", .params = {{"mobile", "13800000000"}}}));
  const Permit permit = sms.admit(Call{.ip = "203.0.113.6", .params = {{"mobile", "13800000000"}}});
  ASSERT_FALSE(permit);
  EXPECT_EQ(permit.rejection().retry_after, 1min);
  EXPECT_EQ(permit.rejection().limit, "1 per 1m by param.mobile");
  EXPECT_EQ(engine.stats().keys, 2);
}

TEST(Guard, AnswersACallbackBeforeReturningWhenNothingWaits) {
  const Guard guard =
      Engine().guard("once", {.limits = {{.key = "global", .count = 1, .per = 1h}}});
  std::vector<bool> answers;
  for (int i = 0; i < 2; ++i)
    guard.admit({}, [&](Permit permit) { answers.push_back(static_cast<bool>(permit)); });
  EXPECT_THAT(answers, testing::ElementsAre(true, false));
}

TEST(Guard, RunsWorkOnlyWhenAdmitted) {
  const Guard guard =
      Engine().guard("twice", {.limits = {{.key = "global", .count = 2, .per = 1h}}});
  int runs = 0;
  EXPECT_EQ(**guard.run({}, [&] { return std::make_unique<int>(++runs); }), 1);
  EXPECT_TRUE(guard.run({}, [&] { ++runs; }));
  EXPECT_EQ(guard.run({}, [&] { return ++runs; }).rejection().reason, Reason::limited);
  EXPECT_EQ(runs, 2);
}

TEST(Guard, AMissingValueThatIsRejectedSpendsNoOtherLimit) {
  const Guard guard =
      Engine().guard("p", {.limits = {{.key = "global", .count = 1, .per = 1h},
                                      {.key = "param.a", .on_missing = OnMissing::reject}}});
  EXPECT_EQ(guard.admit({}).rejection().status(), 400);
  EXPECT_TRUE(guard.admit({.params = {{"a", "1"}}}));
}

TEST(Guard, LimitsOnOneKeyEachKeepTheirOwnOnMissing) {
  const Guard guard = Engine().guard(
      "p", {.limits = {{.key = "param.a", .count = 1, .per = 1h, .on_missing = OnMissing::skip},
                       {.key = "param.a", .count = 2, .per = 2h},
                       {.key = "param.a", .count = 1, .per = 3h, .on_missing = OnMissing::skip}}});
  EXPECT_TRUE(guard.admit({}));
  EXPECT_TRUE(guard.admit({}));
  EXPECT_FALSE(guard.admit({}));
}

TEST(Guard, WithNoLimitsAdmitsAndHasNoQuota) {
  const Permit permit = Engine().guard("open", {}).admit({});
  EXPECT_TRUE(permit);
  EXPECT_FALSE(permit.quota());
}

TEST(Engine, NamesTheFieldOfABadPolicy) {
  EXPECT_THAT([] { return Engine().guard("sms", {.limits = {{}, {.count = 0, .per = 1h}}}); },
              ThrowsMessage<ConfigError>(HasSubstr("limits[1].count")));
}

TEST(Engine, AReloadKeepsWhatWasSpentAndABrokenOneKeepsTheRules) {
  Engine engine;
  engine.load(login_rules(3));
  EXPECT_EQ(passes(engine, 4), 3);
  engine.load(login_rules(3));
  EXPECT_EQ(passes(engine, 1), 0);
  engine.load(login_rules(5));
  EXPECT_THROW(engine.load(login_rules(0)), ConfigError);
  EXPECT_EQ(passes(engine, 4), 2);
  engine.load(login_rules(1));
  EXPECT_EQ(passes(engine, 1), 0);
}

TEST(Engine, ARouteKeepsTheRulesThatItBeganWith) {
  Engine engine;
  engine.load(login_rules(1));
  EXPECT_EQ(passes(engine, 1), 1);
  Route route = engine.route(login_request);
  engine.load({});
  EXPECT_EQ(passes(engine, 1), 1);
  EXPECT_FALSE(route.admit(login_request));
}

TEST(Engine, ReloadsBesideRequestsLoseNoCount) {
  Engine engine;
  engine.load(login_rules(3000));
  const std::jthread reloader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) engine.load(login_rules(3000));
  });
  EXPECT_EQ(passes(engine, 5000), 3000);
}

TEST(Engine, ALoadedPolicyGuardsCallsOnTheSameCounts) {
  Engine engine;
  engine.load(login_rules(1));
  EXPECT_TRUE(engine.guard("login").admit({.ip = "203.0.113.5"}));
  EXPECT_EQ(passes(engine, 1), 0);
  EXPECT_THROW((void)engine.guard("logon"), ConfigError);
}

TEST(Engine, RulesChooseTheStoreOnlyBeforeItIsInUse) {
  Engine engine;
  engine.load({.store = StoreOptions{.max_keys = 10}});
  EXPECT_EQ(engine.stats().max_keys, 10);
  EXPECT_THAT([&] { engine.load({.store = StoreOptions{.max_keys = 20}}); },
              ThrowsMessage<ConfigError>(HasSubstr("restart")));
}

TEST(Engine, AMutexWaitsForNoLoad) {
  Engine engine;
  engine.load(login_rules(1));
  const std::string pipe = fmt::format("{}sluice-slow-{}", testing::TempDir(), getpid());
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::jthread loader([&] {
    EXPECT_THROW(engine.load({.upstream = Upstream{.url = "https://127.0.0.1:1", .ca_file = pipe}}),
                 ConfigError);
  });
  // Opens once the load has, which then waits for the end of the file.
  std::ofstream writer(pipe);
  std::filesystem::remove(pipe);
  auto taken = std::async([&] { return static_cast<bool>(engine.mutex("job").try_lock_for(0s)); });
  EXPECT_EQ(taken.wait_for(30s), std::future_status::ready);
  writer.close();
  EXPECT_TRUE(taken.get());
}

}  // namespace
}  // namespace sluice::test
