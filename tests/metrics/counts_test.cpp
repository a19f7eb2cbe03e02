#include "metrics/measured.hpp"

#include <atomic>
#include <latch>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "metrics/counters.hpp"
#include "metrics/series.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

using Counted = Measured;

/// Admitted, refused, would refuse, key missing and queued.
using Figures = std::vector<std::uint64_t>;
Figures figures(const LimitMetrics& limit) {
  return {limit.admitted, limit.refused, limit.would_refuse, limit.key_missing, limit.queued};
}

TEST_F(Counted, ARefusalIsItsOwnPolicysAndLimitsAlone) {
  load(R"(
policies:
  site: { match: /api/**, limits: [{ count: 100 }] }
  sms:
    match: POST /api/sms
    limits: [{ key: param.to, count: 2, name: each }, { count: 50, per: 1h }]
  unused: { match: /old, limits: [{ count: 1 }] }
)");
  for (int i = 0; i < 5; ++i) (void)post("/api/sms?to=1");
  EXPECT_TRUE(post("/api/other"));
  EXPECT_TRUE(post("/elsewhere"));

  const Metrics all = engine->metrics();
  EXPECT_EQ(Figures({all.admitted, all.refused, all.unmatched}), Figures({3, 3, 1}));
  const PolicyMetrics sms = policy("sms");
  EXPECT_EQ(Figures({sms.matched, sms.admitted, sms.refused.at(Reason::limited)}),
            Figures({5, 2, 3}));
  EXPECT_EQ(figures(sms.limits.at(0)), Figures({2, 3, 0, 0, 0}));
  EXPECT_EQ(figures(sms.limits.at(1)), Figures({2, 0, 0, 0, 0}));
  EXPECT_EQ(sms.limits[0].id, "each");
  EXPECT_EQ(sms.limits[1].id, "ip:1h:sliding_window");
  EXPECT_EQ(sms.limits[1].label, "50 per 1h by ip");
  const PolicyMetrics site = policy("site");
  EXPECT_EQ(Figures({site.matched, site.admitted, site.refused.at(Reason::limited)}),
            Figures({6, 3, 0}));
  EXPECT_EQ(policy("unused").matched, 0U);
}

TEST_F(Counted, ADryRunCountsOnlyWhatItAloneWouldRefuse) {
  const Guard guard =
      engine->guard("p", {.limits = {{.count = 1, .name = "tight", .ban = Ban{}, .dry_run = true},
                                     {.count = 2, .name = "less tight", .dry_run = true},
                                     {.count = 3, .name = "real"}}});
  EXPECT_THAT(guard.admit({.ip = ann}).dry_run(), IsEmpty());
  EXPECT_THAT(guard.admit({.ip = ann}).dry_run(), ElementsAre("p/tight"));
  EXPECT_THAT(guard.admit({.ip = ann}).dry_run(), ElementsAre("p/tight", "p/less tight"));
  EXPECT_FALSE(guard.admit({.ip = ann}));
  EXPECT_THAT(guard.admit({.ip = bob, .cost = 2}).dry_run(), ElementsAre("p/tight"));

  EXPECT_EQ(policy("p").would_refuse, 3U);
  EXPECT_EQ(figures(policy("p").limits.at(0)), Figures({1, 0, 3, 0, 0}));
  EXPECT_EQ(figures(policy("p").limits.at(1)), Figures({3, 0, 1, 0, 0}));
  EXPECT_EQ(figures(policy("p").limits.at(2)), Figures({4, 1, 0, 0, 0}));
}

TEST_F(Counted, AMissingKeyIsCountedWhateverIsDoneAboutIt) {
  const std::vector<std::pair<OnMissing, Figures>> cases{{OnMissing::per_address, {2, 0, 0, 1, 0}},
                                                         {OnMissing::shared, {2, 0, 0, 1, 0}},
                                                         {OnMissing::skip, {1, 0, 0, 1, 0}},
                                                         {OnMissing::reject, {1, 1, 0, 1, 0}}};
  for (const auto& [on_missing, expected] : cases) {
    const std::string name = std::to_string(static_cast<int>(on_missing));
    const Guard guard = engine->guard(
        name, {.limits = {{.key = "user or ip"}, {.key = "param.to", .on_missing = on_missing}}});
    (void)guard.admit({.ip = ann});
    (void)guard.admit({.ip = ann, .params = {{"to", "1"}}});
    EXPECT_EQ(policy(name).limits.at(0).key_missing, 0U);
    EXPECT_EQ(figures(policy(name).limits.at(1)), expected);
    EXPECT_EQ(policy(name).key_missing, 1U);
  }
}

TEST_F(Counted, RefusalsAreToldApartByReasonEvenBeforeTheBodyIsRead) {
  load(R"(
max_body: 10B
policies:
  p: { match: /pay, deny: [203.0.113.6], idempotent: { key: param.id } }
)");
  const Permit running = post("/pay?id=1");
  EXPECT_FALSE(post("/pay?id=1"));
  EXPECT_FALSE(post("/pay"));
  EXPECT_FALSE(post("/pay?id=2", bob));
  const HttpRequest denied{.method = "POST", .target = "/pay", .peer = bob};
  EXPECT_TRUE(engine->route(denied).check_address(denied));
  EXPECT_FALSE(engine->route(denied).check_body_size(10));
  EXPECT_TRUE(engine->route(denied).check_body_size(11));
  EXPECT_FALSE(post("no-slash"));
  (void)engine->route(denied).explain(denied);

  std::map<Reason, std::uint64_t> refused = policy("p").refused;
  std::erase_if(refused, [](const auto& entry) { return entry.second == 0; });
  EXPECT_EQ(refused, (decltype(refused){{Reason::bad_request, 1},
                                        {Reason::forbidden, 2},
                                        {Reason::duplicate, 1},
                                        {Reason::too_large, 1}}));
  EXPECT_EQ(engine->metrics().refused, 6U);
}

TEST_F(Counted, AWaitIsCountedAsItBeginsAndTimedAsItEnds) {
  const Guard guard = engine->guard(
      "p",
      {.limits = {{.count = 1, .per = 2s, .algorithm = Algorithm::leaky_bucket, .max_wait = 5s}}});
  EXPECT_TRUE(guard.admit({.ip = ann}));
  std::atomic<bool> passed = false;
  guard.admit({.ip = ann}, [&](const Permit& permit) { passed = bool(permit); });
  EXPECT_EQ(Figures({policy("p").queued, policy("p").waiting, policy("p").admitted}),
            Figures({1, 1, 1}));

  clock->advance(2s);
  ASSERT_TRUE(wait_until([&] { return passed.load(); }));
  const PolicyMetrics after = policy("p");
  EXPECT_EQ(Figures({after.queued, after.waiting, after.admitted}), Figures({1, 0, 2}));
  EXPECT_EQ(figures(after.limits.at(0)), Figures({2, 0, 0, 0, 1}));
  EXPECT_DOUBLE_EQ(after.queue_wait.sum_seconds, 2);
  for (const Histogram::Bucket& bucket : after.queue_wait.buckets)
    EXPECT_EQ(bucket.count, bucket.up_to >= 2s ? 1U : 0U);
  EXPECT_EQ(after.queue_wait.buckets.back().up_to, 50s);
}

TEST_F(Counted, AWaitForALockThatFailsIsCountedOnce) {
  const Guard guard = engine->guard("p", {.lock = Lock{.key = "global", .wait = 1s}});
  const Permit holder = guard.admit({});
  guard.admit({}, [](const Permit&) {});
  EXPECT_EQ(policy("p").waiting, 1U);
  clock->advance(1s);
  ASSERT_TRUE(wait_until([&] { return policy("p").refused.at(Reason::locked) == 1; }));
  EXPECT_EQ(Figures({policy("p").queued, policy("p").waiting}), Figures({1, 0}));
  EXPECT_DOUBLE_EQ(policy("p").queue_wait.sum_seconds, 1);
}

TEST_F(Counted, CallsInFlightAreThoseOfAllKeys) {
  const Guard guard = engine->guard("p", {.concurrency = Concurrency{.key = "ip", .max = 1}});
  Permit first = guard.admit({.ip = ann});
  const Permit second = guard.admit({.ip = bob});
  EXPECT_FALSE(guard.admit({.ip = bob}));
  EXPECT_EQ(policy("p").in_flight, 2);
  EXPECT_EQ(policy("p").refused.at(Reason::unavailable), 1U);
  first.finish(Outcome::success);
  EXPECT_EQ(policy("p").in_flight, 1);
}

TEST_F(Counted, BreakersAndFallbacksAreShown) {
  load(R"(
upstream: { url: "http://127.0.0.1:3000", breaker: { failure_count: 1 } }
policies:
  site: { match: /** }
  product:
    match: GET /product
    upstream: { url: "http://127.0.0.1:3001", breaker: { failure_count: 1 } }
    fallback: { reply: { status: 200, body: "[]" } }
)");
  const HttpRequest request{.method = "GET", .target = "/product", .peer = ann};
  Route route = engine->route(request);
  const Permit permit = route.admit(request);
  OutboundCall call(*route.outbound());
  (void)call.next();
  call.report(AttemptResult::failed);
  EXPECT_TRUE(route.fallback(request, permit, {.trigger = Trigger::upstream}));

  EXPECT_THAT(
      engine->metrics().breakers,
      ElementsAre(testing::FieldsAre("", "http://127.0.0.1:3000", BreakerState::closed),
                  testing::FieldsAre("product", "http://127.0.0.1:3001", BreakerState::open)));
  EXPECT_EQ(policy("product").fallbacks.at(Trigger::upstream), 1U);
  EXPECT_EQ(policy("product").fallbacks.at(Trigger::limit), 0U);
  EXPECT_THAT(policy("site").fallbacks, IsEmpty());
}

TEST_F(Counted, ReloadsUnderLoadLoseNoCountAndLeaveNothingBehind) {
  const auto version = [&](int n) {
    load(fmt::format(
        "policies:\n  p: {{ match: /**, limits: [{{ count: {0} }}, {{ name: v{0} }}] }}\n"
        "  only{0}: {{ match: /other }}",
        n));
  };
  version(1);
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> admitted = 0;
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int i = 0; i < 3; ++i) {
    callers.emplace_back([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++sent) admitted += post("/") ? 1 : 0;
    });
  }
  ASSERT_TRUE(wait_until([&] { return sent > 0; }));
  for (int n = 2; n <= 100; ++n) {
    version(n);
    EXPECT_EQ(engine->metrics().policies.size(), 2U);
  }
  callers.clear();

  const PolicyMetrics after = policy("p");
  EXPECT_EQ(after.matched, sent);
  ASSERT_EQ(after.limits.size(), 2U);
  EXPECT_EQ(after.limits[0].admitted, admitted);
  EXPECT_EQ(after.limits[0].label, "100 per 1m by ip");
}

TEST_F(Counted, MoreThreadsThanSeatsLoseNoCount) {
  const Guard guard = engine->guard("p", {.limits = {{.count = 1'000'000}}});
  constexpr int threads = detail::seat_count + 8;
  std::latch seated(threads);
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    callers.emplace_back([&] {
      (void)guard.admit({.ip = ann});
      seated.arrive_and_wait();
      for (int n = 1; n < 20; ++n) (void)guard.admit({.ip = ann});
    });
  }
  callers.clear();
  EXPECT_EQ(policy("p").limits.at(0).admitted, threads * 20U);
  EXPECT_EQ(engine->metrics().admitted, threads * 20U);
}

TEST(Counters, ThreadsThatComeAndGoUseOneRow) {
  struct CountsAsItEnds {
    ~CountsAsItEnds() { counters->add(1); }
    detail::Counters* counters;
  };
  detail::Counters counters(2);
  std::set<const void*> rows;
  for (int i = 0; i < 300; ++i) {
    std::jthread([&] {
      // Made first, so it ends after the seat is given up.
      thread_local const CountsAsItEnds late{&counters};
      counters.add(0);
      rows.insert(counters.own_row());
    }).join();
  }
  EXPECT_THAT(rows, ElementsAre(testing::NotNull()));
  EXPECT_EQ(counters.sums(), Figures({300, 300}));
}

TEST_F(Counted, GuardsThatAreGoneStayListedWithinABound) {
  const Guard kept = engine->guard("kept", {});
  for (int i = 0; i < 3; ++i) (void)engine->guard("brief", {.limits = {{}}}).admit({.ip = ann});
  EXPECT_EQ(policy("brief").limits.at(0).admitted, 3U);
  for (int i = 0; i < 1000; ++i) (void)engine->guard("tenant" + std::to_string(i), {});
  EXPECT_EQ(engine->metrics().policies.size(), detail::GuardSeries::max_gone + 1);
  EXPECT_EQ(policy("kept").matched, 0U);
  EXPECT_EQ(policy("tenant999").matched, 0U);
}

TEST_F(Counted, AMutexIsNoPolicy) {
  EXPECT_TRUE(engine->mutex("account of ann").try_lock_for(0s));
  EXPECT_THAT(engine->metrics().policies, IsEmpty());
  EXPECT_EQ(engine->metrics().admitted, 0U);
}

TEST_F(Counted, ASampleOfTheDecisionsIsTimedForThemAll) {
  const Guard guard = engine->guard("p", {.limits = {{}}});
  (void)guard.admit({.ip = ann});
  EXPECT_EQ(engine->metrics().decision_time.count, 1U);
  for (int i = 1; i < 1000; ++i) (void)guard.admit({.ip = ann});
  const Histogram times = engine->metrics().decision_time;
  EXPECT_THAT(times.count, testing::AllOf(testing::Ge(940U), testing::Le(1000U)));
  EXPECT_GT(times.sum_seconds, 0);
}

TEST_F(Counted, TheCallbackHearsEachDecisionAndWhoseItWas) {
  std::vector<std::string> heard;
  EngineOptions listening = options();
  listening.on_decision = [&](const DecisionEvent& event) {
    std::string text = fmt::format("{} {} {} {} {}", event.time / 1s, event.method, event.path,
                                   fmt::join(event.policies, ","),
                                   event.permit ? "admitted" : event.permit.rejection().limit);
    for (const CallerField& field : event.caller)
      text += fmt::format(" {}={:.14}", field.name, field.value);
    heard.push_back(text);
  };
  engine.emplace(listening);
  clock->set_wall(7s);
  load(R"(
policies:
  site: { match: /** }
  sms:
    match: /sms
    limits:
      - { key: phone(param.to), count: 1, name: each }
      - { key: header.key + param.absent }
      - { key: global }
)");
  (void)post("/sms?to=138 0000 0000", ann, {{"Key", "hunter2"}});
  (void)post("/sms?to=13800000000", "2001:db8::1");
  EXPECT_THAT(heard,
              ElementsAre("7 POST /sms sms,site admitted ip=203.0.113.5 param.to=+8613800000000 "
                          "header.key=#f52fbd32b2b3b",
                          "7 POST /sms sms,site each ip=2001:db8:0:0:: param.to=+8613800000000"));
}

}  // namespace
}  // namespace sluice::test
