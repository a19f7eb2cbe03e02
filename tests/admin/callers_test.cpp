#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/error.hpp>

#include "admin/shop.hpp"
#include "support/temp_dir.hpp"

// Who a query names, and what is done to them. nodes_test.cpp has what depends on the store.
namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Scope = CallerLimit::Scope;

EngineOptions stopped(std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>()) {
  return {.clock = std::move(clock)};
}

std::string one_limit(const std::string& key, const std::string& more = "") {
  return " p: {match: '/{id}', limits: [{key: '" + key + "', count: 1, per: 1h" + more + "}]}";
}

TEST(Naming, AValueIsTakenAsTheCustomerSaysIt) {
  struct Case {
    std::string key;
    Call call;
    CallerFields said;
  };
  const std::vector<Case> cases = {
      {"phone(param.mobile)",
       {.params = {{"mobile", "+8613800000000"}}},
       {{"param.mobile", "138 0000 0000"}}},
      {"phone(param.mobile)",
       {.params = {{"mobile", "13800000000"}}},
       {{"Mobile", "138-0000-0000"}}},
      {"param.user.email",
       {.params = {{"user.email", "ann@a.example"}}},
       {{"PARAM.User.Email", " Ann@A.example "}}},
      {"ip", {.ip = "2001:db8::7"}, {{"IP", "2001:DB8::1"}}},
      {"ip", {.ip = "2001:db8::7"}, {{"ip", "2001:db8::/64"}}},
      {"ip", {.ip = "2001:db8::7"}, {{"ip", "2001-db8-0-0/64"}}},
      {"ip", {.ip = "::ffff:203.0.113.5"}, {{"ip", " 203.0.113.5:4711"}}},
      {"user or ip", {.ip = "203.0.113.5", .user = "42"}, {{"user", "42"}}},
      {"user or ip", {.ip = "203.0.113.5"}, {{"ip", "203.0.113.5"}, {"user", "42"}}},
      {"header.X-Key", {.headers = {{"x-key", "s3cret"}}}, {{"header.X-KEY", "s3cret"}}},
      {"cookie.sid + ip",
       {.ip = "203.0.113.5", .headers = {{"Cookie", "a=b; sid=x%20y"}}},
       {{"cookie.sid", "x y"}, {"ip", "203.0.113.5"}}},
      {"tenant", {.user = "ann"}, {{"tenant", "ann's"}}},
  };
  for (const auto& [key, call, said] : cases) {
    SCOPED_TRACE(key + " as " + said.begin()->second);
    const Shop shop(one_limit(key));
    EXPECT_FALSE(shop.inspect(said).blocked());
    EXPECT_EQ(shop.passes("p", call, 2), 1);
    EXPECT_TRUE(shop.inspect(said).blocked());
    EXPECT_EQ(shop.reset(said).changed(), 1);
    EXPECT_EQ(shop.passes("p", call, 2), 1);
  }
}

TEST(Naming, APathsValueIsFoundUnderEachRoute) {
  const Shop shop(
      " p: {match: ['/a/{id}', 'POST /b/{id}'], limits: [{key: route + path.id, count: 1}]}");
  const auto passes = [&](std::string_view target) {
    const HttpRequest request{.method = "POST", .target = target, .peer = "203.0.113.5"};
    return static_cast<bool>(shop.engine.route(request).admit(request));
  };
  EXPECT_TRUE(passes("/a/X1") && passes("/b/x1") && !passes("/b/x1"));
  EXPECT_EQ(shop.reset({{"path.id", "X1"}}).changed(), 2);
  EXPECT_TRUE(passes("/a/x1") && passes("/b/x1"));
}

TEST(Naming, ACredentialMayBeNamedByItsDigest) {
  const Shop shop(one_limit("header.X-Key"));
  EXPECT_EQ(shop.passes("p", {.headers = {{"X-Key", "s3cret"}}}), 1);
  const std::string digest = shop.inspect({{"x-key", "s3cret"}}).limits.at(0).subject;
  EXPECT_THAT(digest, testing::StartsWith("#"));
  EXPECT_TRUE(shop.inspect({{"x-key", digest}}).blocked());
  EXPECT_EQ(Shop(one_limit("phone(header.X-Key)")).inspect({{"x-key", digest}}).limits.at(0).scope,
            Scope::incomplete);
}

TEST(Naming, AQueryThatNamesNobodyIsRefusedWithItsRemedy) {
  const Shop shop(one_limit("phone(param.id) + path.id"));
  const auto complaint = [&](const CallerQuery& query) -> std::string {
    try {
      (void)shop.callers.reset(query);
    } catch (const ConfigError& error) {
      return error.what();
    }
    return "none";
  };
  EXPECT_THAT(complaint({}), HasSubstr("name nobody"));
  EXPECT_THAT(complaint({{{"param.di", "1"}}}), HasSubstr("those in force read param.id, path.id"));
  EXPECT_THAT(complaint({{{"id", "1"}}}), HasSubstr("write param.id or path.id"));
  EXPECT_THAT(complaint({{{"global", "global"}}}), HasSubstr("no rule reads"));
  EXPECT_THAT(complaint({{{"param.id", " "}}}), HasSubstr("blank"));
  EXPECT_THAT(complaint({{{"ip", "10.0.0.0/8"}}}), HasSubstr("no address"));
  EXPECT_THAT(complaint({{{"ip", "10.0.0.1"}, {"IP", "10.0.0.2"}}}), HasSubstr("twice"));
  EXPECT_THAT(complaint({{{"user", "1"}}, "q"}), HasSubstr("\"q\" is not in force"));
  EXPECT_THAT(complaint({.shared = true}), HasSubstr("name one policy"));
  EXPECT_THROW((void)shop.callers.ban({{{"user", "1"}}}, 0s), ConfigError);
}

TEST(Inspection, ShowsQuotasOverridesAndListsAndSpendsNothing) {
  const auto clock = std::make_shared<ManualClock>();
  const Shop shop(R"(
 p: {limits: [{key: user, count: 1, per: 1h, overrides: {vip: 3}}], deny: [user=eve, 192.0.2.0/24], exempt: [user=ops]}
 q: {allow: [user=vip]})",
                  stopped(clock));
  EXPECT_EQ(shop.passes("p", {.user = "vip"}, 2), 2);
  for (int i = 0; i < 3; ++i) {
    const CallerReport vip = shop.inspect({{"user", "vip"}});
    EXPECT_FALSE(vip.blocked());
    EXPECT_TRUE(vip.limits.at(0).overridden);
    EXPECT_EQ(vip.limits.at(0).count, 3);
    EXPECT_EQ(vip.limits.at(0).quota->remaining, 1);
    EXPECT_THAT(vip.lists.at(0).needs, ElementsAre("ip"));
  }
  EXPECT_EQ(shop.passes("p", {.user = "vip"}, 2), 1);
  clock->advance(10min);
  EXPECT_EQ(shop.inspect({{"user", "vip"}}).limits.at(0).retry_after, 50min);

  EXPECT_TRUE(shop.inspect({{"ip", "192.0.2.9"}}).lists.at(0).blocking());
  const CallerReport ops = shop.callers.ban({{{"user", "ops"}}}, 1h).value();
  EXPECT_TRUE(ops.limits.at(0).exempt);
  EXPECT_EQ(ops.changed(), 0);
  EXPECT_TRUE(ops.lists.back().blocking());
  EXPECT_TRUE(shop.callers.reset({{{"user", "eve"}}, "p"})->blocked());
}

TEST(Reset, LeavesACountOfEverybodyUnlessThatIsAskedFor) {
  for (const char* key : {"global", "user or global", "node"}) {
    const Shop shop(one_limit(key));
    EXPECT_EQ(shop.passes("p", {.ip = "203.0.113.5"}), 1);
    const CallerReport report = shop.reset({{"ip", "203.0.113.5"}, {"user", "42"}});
    EXPECT_EQ(report.changed(), 0) << key;
    EXPECT_EQ(report.limits.back().scope, Scope::shared);
    EXPECT_TRUE(report.blocked());
    EXPECT_EQ(shop.callers.reset({.policy = "p", .shared = true})->changed(), 1);
    EXPECT_EQ(shop.callers.ban({{{"ip", "203.0.113.5"}}}, 1h)->changed(), 0);
    EXPECT_EQ(shop.passes("p", {.ip = "203.0.113.5"}), 1);
  }
}

TEST(Reset, FindsTheAddressOfAnAccountButLeavesItUnlessThatIsAskedFor) {
  const Shop shop(one_limit("ip + param.account"));
  const Call ann{.ip = "2001:db8::7", .params = {{"account", "Ann Lee"}}};
  const Call bob{.ip = "2001:db8::7", .params = {{"account", "bob"}}};
  EXPECT_EQ(shop.passes("p", ann, 2) + shop.passes("p", bob, 2), 2);

  const CallerReport report = shop.reset({{"account", "ANN LEE"}});
  EXPECT_EQ(report.changed(), 0);
  ASSERT_EQ(report.limits.size(), 2);
  EXPECT_EQ(report.limits[0].scope, Scope::incomplete);
  EXPECT_THAT(report.limits[0].needs, ElementsAre("ip"));
  EXPECT_EQ(report.limits[1].scope, Scope::related);
  EXPECT_THAT(report.limits[1].fields.at("ip"), HasSubstr("2001:db8:"));

  EXPECT_EQ(shop.callers.reset({.fields = {{"account", "ann lee"}}, .related = true})->changed(),
            1);
  EXPECT_EQ(shop.passes("p", ann), 1);
  EXPECT_EQ(shop.passes("p", bob), 0);
}

TEST(Reset, FindsWhatAnAddressSpentWithoutTheField) {
  const Shop shop(one_limit("param.mobile"));
  EXPECT_EQ(shop.inspect({{"ip", "203.0.113.5"}}).limits.size(), 1);
  EXPECT_EQ(shop.passes("p", {.ip = "203.0.113.5"}), 1);
  EXPECT_EQ(shop.inspect({{"ip", "203.0.113.5"}}).limits.at(1).subject, "<empty>@203.0.113.5");
}

TEST(Reset, ForgetsHowLongBansHadGrown) {
  const auto clock = std::make_shared<ManualClock>();
  const Shop shop(one_limit("user", ", ban: {duration: 2h, factor: 10}"), stopped(clock));
  const auto offend = [&] {
    EXPECT_EQ(shop.passes("p", {.user = "42"}), 1);
    return shop.admit("p", {.user = "42"}).rejection().retry_after;
  };
  clock->advance(offend());
  EXPECT_EQ(offend(), 20h);
  EXPECT_EQ(shop.inspect({{"user", "42"}}).limits.at(0).banned_for, 20h);
  EXPECT_FALSE(shop.reset({{"user", "42"}}).blocked());
  EXPECT_EQ(offend(), 2h);
}

TEST(ManualBan, GivesATrueRetryAfterAndIsNeverShortened) {
  for (const char* more :
       {"", ", ban: 5h", ", algorithm: leaky_bucket", ", algorithm: token_bucket, warm_up: 1m"}) {
    SCOPED_TRACE(more);
    const auto clock = std::make_shared<ManualClock>();
    const Shop shop(one_limit("user", more), stopped(clock));
    EXPECT_EQ(shop.callers.ban({{{"user", "42"}}}, 10min)->limits.at(0).banned_for, 10min);
    EXPECT_EQ(shop.callers.ban({{{"user", "42"}}}, 1min)->limits.at(0).banned_for, 10min);
    EXPECT_EQ(shop.passes("p", {.user = "43"}), 1);
    const Permit refused = shop.admit("p", {.user = "42"});
    EXPECT_EQ(refused.rejection().retry_after, 10min);
    EXPECT_EQ(refused.quota()->remaining, 0);
    EXPECT_FALSE(refused.rejection().trigger) << "a fallback would answer for the ban";
    clock->advance(10min);
    EXPECT_EQ(shop.passes("p", {.user = "42"}), 1);

    // It has nothing left now, so a short ban is not what it waits for.
    (void)shop.callers.ban({{{"user", "42"}}}, 1min);
    clock->advance(shop.admit("p", {.user = "42"}).rejection().retry_after);
    EXPECT_EQ(shop.passes("p", {.user = "42"}), 1);
  }
}

TEST(ManualBan, IsNotClaimedForADryRun) {
  const Shop shop(one_limit("user", ", dry_run: true"));
  EXPECT_EQ(shop.callers.ban({{{"user", "42"}}}, 1h)->changed(), 0);
}

TEST(FullTable, NeitherABanNorAResetIsClaimedOrFallsOnOthers) {
  const Shop shop(" p: {limits: [{key: user, count: 1000, per: 1h}]}",
                  {.store = {.max_keys = 1000}});
  for (int i = 0; i < 2000; ++i) (void)shop.admit("p", {.user = std::to_string(i)});
  EXPECT_EQ(shop.passes("p", {.user = "late"}), 1);
  EXPECT_EQ(shop.callers.ban({{{"user", "late"}}}, 1h)->changed(), 0);
  EXPECT_EQ(shop.reset({{"user", "late"}}).changed(), 0);
  EXPECT_EQ(shop.passes("p", {.user = "late"}), 1);
}

TEST(ManualBan, OutlastsARestartAsAResetDoes) {
  for (const char* more : {"", ", ban: 5m", ", algorithm: token_bucket"}) {
    SCOPED_TRACE(more);
    const TempDir files;
    const EngineOptions options{.store = {.file = files.path() / "state"}};
    EXPECT_EQ(
        Shop(one_limit("user", more), options).callers.ban({{{"user", "42"}}}, 48h)->changed(), 1);
    {
      const Shop shop(one_limit("user", more), options);
      EXPECT_GT(shop.admit("p", {.user = "42"}).rejection().retry_after, 47h);
      EXPECT_EQ(shop.reset({{"user", "42"}}).changed(), 1);
    }
    EXPECT_EQ(Shop(one_limit("user", more), options).passes("p", {.user = "42"}), 1);
  }
}

}  // namespace
}  // namespace sluice::test
