#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/error.hpp>
#include <sluice/passage.hpp>

namespace sluice::test {
namespace {

std::string mistake_in(const Policy& policy, EngineOptions options = {}) {
  Engine engine(std::move(options));
  try {
    const Checkpoint checkpoint(engine, "p", policy);
  } catch (const ConfigError& error) {
    return error.where();
  }
  return "none";
}

TEST(Checkpoint, APolicyThatAHandlerCouldNotKeepIsAnError) {
  EXPECT_EQ(mistake_in({.limits = {{.count = 0}}}), "policies.p.limits[0].count");
  EXPECT_EQ(mistake_in({.limits = {{.counts = Counts::failures}}}), "policies.p.limits[0].counts");
  EXPECT_EQ(mistake_in({.limits = {{.key = "path.id"}}}), "policies.p.limits[0].key");
  EXPECT_EQ(mistake_in({.limits = {{.key = "app"}}}), "policies.p.limits[0].key");
  EXPECT_EQ(mistake_in({.upstream = Upstream{}}), "policies.p.upstream");
  const Policy by_user{.limits = {{.key = "user"}}};
  EXPECT_EQ(mistake_in(by_user), "policies.p.limits[0].key");
  EXPECT_EQ(mistake_in(by_user, {.user = {.callback = [](const Call&) { return "ann"; }}}), "none");
}

TEST(Checkpoint, DeclaringAPolicyLeavesTheLoadedRulesInForce) {
  Engine engine;
  engine.load(parse_rules("policies: { all: { match: /**, deny: ['::1'] } }"));
  const Checkpoint declared(engine, "p", {});
  const HttpRequest request{.method = "GET", .target = "/", .peer = "::1"};
  EXPECT_TRUE(declared.route(request).admit(request));
  EXPECT_FALSE(Checkpoint(engine).route(request).admit(request));
}

TEST(Passage, OneThatIsDroppedKeepsItsClaimOnlyIfItsHandlerMayHaveRun) {
  Engine engine({.clock = std::make_shared<ManualClock>()});
  const Checkpoint once(engine, "p", {.idempotent = Idempotent{}});
  const HttpRequest request{.method = "POST", .target = "/", .peer = "::1"};
  const auto enters = [&] {
    Passage passage(once, request, {});
    passage.decide();
    return passage.enter();
  };
  Passage(once, request, {}).decide();
  EXPECT_TRUE(enters());
  EXPECT_FALSE(enters());
}

TEST(Passage, AValueThatTheFrameworkReadsOtherwiseIsRefusedAndShowsInTheMetrics) {
  Engine engine;
  const Checkpoint sms(engine, "sms", {.limits = {{.key = "param.mobile"}}});
  const auto enters = [&](std::string_view target) {
    Passage passage(sms, {.method = "GET", .target = target}, {});
    passage.compare_params([](const std::string& /*name*/) { return "138"; });
    passage.decide();
    return passage.enter();
  };
  EXPECT_TRUE(enters("/?mobile=%3138"));
  EXPECT_FALSE(enters("/?mobile=x=138"));
  EXPECT_FALSE(enters("/?other=138"));
  const Metrics metrics = engine.metrics();
  EXPECT_EQ(metrics.refused, 2U);
  EXPECT_EQ(metrics.policies.at(0).admitted, 1U);
}

TEST(Passage, AnExceptionThatAFallbackHidesIsLogged) {
  std::string log;
  Engine engine({.log = [&](LogLevel /*level*/, std::string_view line) { log += line; }});
  Passage passage({engine, "p", {.fallback = Fallback{.reply = FixedReply{}}}},
                  {.method = "GET", .target = "/"}, {});
  passage.decide();
  ASSERT_TRUE(passage.enter());
  EXPECT_FALSE(passage.perform([] { throw std::runtime_error("no database"); }));
  EXPECT_THAT(log, testing::HasSubstr("no database"));
}

}  // namespace
}  // namespace sluice::test
