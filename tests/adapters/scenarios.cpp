// What every host does, gRPC too.
#include <csignal>
#include <future>

#include "adapters/scenario.hpp"
#include "redis/servers.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using testing::SizeIs;

constexpr const char* behind_a_proxy = "trusted_proxies: [127.0.0.1]";
constexpr const char* replayed_by_key =
    "idempotent: { key: header.Idempotency-Key, window: 1h, replay: true }";
constexpr const char* first_key = "Idempotency-Key: k1\r\n";

std::string from(const std::string& addresses) { return "X-Forwarded-For: " + addresses + "\r\n"; }

/// Takes the lock `stock` for one `sku`.
Permit hold_stock(std::string_view sku) {
  return shared_engine()
      .guard("holder", {.lock = Lock{.name = "stock", .key = "param.sku", .lease = 1h}})
      .admit({.params = {{"sku", sku}}});
}

TEST_P(Scenario, ALimitTellsItsQuotaAndATrueRetryTime) {
  serve("limits: [{ key: ip, count: 2, per: 1m, message: Slow down }]");
  const HttpMessage first = order();
  EXPECT_EQ(first.status(), 200);
  EXPECT_EQ(first.body, AppReply().body);
  EXPECT_EQ(first.header("RateLimit-Limit"), "2");
  EXPECT_EQ(first.header("RateLimit-Remaining"), "1");
  EXPECT_EQ(first.header("RateLimit-Reset"), "60");
  EXPECT_EQ(order_status(), 200);

  clock->advance(1min - 100ms);
  const HttpMessage refused = order();
  EXPECT_EQ(refused.status(), 429);
  EXPECT_EQ(refused.header("Retry-After"), "1");
  EXPECT_EQ(refused.header("RateLimit-Remaining"), "0");
  EXPECT_THAT(refused.body, testing::HasSubstr("Slow down"));
  EXPECT_THAT(handled(), SizeIs(2));
  clock->advance(100ms);
  EXPECT_EQ(order_status(), 200);
}

TEST_P(Scenario, AParameterIsCountedInAnySpellingAndTheHandlerStillReadsIt) {
  serve("limits: [{ key: param.user.email, count: 1, per: 1m }]");
  const std::string body = R"({"user":{"email":"ann@example.test"}})";
  EXPECT_EQ(order_status(body), 200);
  EXPECT_EQ(order_status(R"({"user":{"email":" Ann@Example.test"}})"), 429);
  EXPECT_EQ(order_status(R"({"user":{"email":"bob@example.test"}})"), 200);
  EXPECT_EQ(handled().at(0).body, body);
}

TEST_P(Scenario, AMissingValueIsLimitedForEachAddress) {
  serve("limits: [{ key: param.mobile, count: 1, per: 1m }]", behind_a_proxy);
  EXPECT_EQ(order_status("{}", from("203.0.113.5")), 200);
  EXPECT_EQ(order_status("{}", from("203.0.113.5")), 429);
  EXPECT_EQ(order_status("{}", from("203.0.113.6")), 200);
}

TEST_P(Scenario, AnObjectWhereOneValueIsKeyedIsRefused) {
  serve("limits: [{ key: param.user, count: 1, per: 1m }]");
  EXPECT_EQ(order_status(R"({"user":{"email":"ann@example.test"}})"), 400);
  EXPECT_THAT(handled(), SizeIs(0));
}

TEST_P(Scenario, ABodyThatARuleReadsMustFitMaxBody) {
  serve("limits: [{ key: param.mobile, count: 1, per: 1m }]", "max_body: 1KiB");
  EXPECT_EQ(order_status(R"({"mobile":")" + std::string(1024, '1') + R"("})"),
            GetParam().speaks_http ? 413 : 400);
  EXPECT_THAT(handled(), SizeIs(0));
}

TEST_P(Scenario, ACallerCannotPickItsBucketBehindATrustedProxy) {
  serve("limits: [{ key: ip, count: 1, per: 1m }]", behind_a_proxy);
  EXPECT_EQ(order_status("{}", from("198.51.100.1, 203.0.113.5")), 200);
  EXPECT_EQ(order_status("{}", from("198.51.100.2, 203.0.113.5")), 429);
  EXPECT_EQ(order_status("{}", from("203.0.113.6")), 200);
}

TEST_P(Scenario, WithoutATrustedProxyOnlyThePeerCounts) {
  serve("deny: [203.0.113.5], allow: [127.0.0.1], limits: [{ key: ip, count: 1, per: 1m }]");
  EXPECT_EQ(order_status("{}", from("203.0.113.5")), 200);
  EXPECT_EQ(order_status("{}", from("203.0.113.6")), 429);
}

TEST_P(Scenario, ADeniedAddressIsForbidden) {
  serve("deny: [127.0.0.0/8]");
  EXPECT_EQ(order_status(), 403);
  EXPECT_THAT(handled(), SizeIs(0));
}

TEST_P(Scenario, HeadersAndCookiesAreKeys) {
  serve("limits: [{ key: header.X-Device + cookie.sid, count: 1, per: 1m }]");
  EXPECT_EQ(order_status("{}", "X-Device: a\r\nCookie: lang=en; sid=1\r\n"), 200);
  EXPECT_EQ(order_status("{}", "x-device: a\r\nCookie: sid=1\r\n"), 429);
  EXPECT_EQ(order_status("{}", "X-Device: a\r\nCookie: sid=2\r\n"), 200);
  EXPECT_EQ(order_status("{}", "X-Device: b\r\nCookie: sid=1\r\n"), 200);
}

TEST_P(Scenario, ADuplicateIsRefusedForItsWindow) {
  serve("idempotent: { key: request, window: 3s }");
  const std::string body = R"({"notes":{"a":"1","b":"2","c":"3","d":"4","e":"5","f":"6"}})";
  EXPECT_EQ(order_status(body), 200);
  clock->advance(3s - 1ms);
  for (int i = 0; i < 5; ++i) EXPECT_EQ(order_status(body), 409);
  EXPECT_EQ(order_status(R"({"mobile":"1"})"), 200);
  clock->advance(1ms);
  EXPECT_EQ(order_status(body), 200);
}

TEST_P(Scenario, ADuplicateGetsTheStoredReplyOnlyForTheSamePayload) {
  serve(replayed_by_key);
  answer({.body = R"({"code":0,"text":"first"})"});
  EXPECT_EQ(order("{}", first_key).header("Idempotent-Replayed"), std::nullopt);
  answer({.body = R"({"code":0,"text":"second"})"});
  const HttpMessage again = order("{}", first_key);
  EXPECT_EQ(again.status(), 200);
  EXPECT_EQ(again.body, R"({"code":0,"text":"first"})");
  EXPECT_EQ(again.header("Idempotent-Replayed"), "true");
  EXPECT_EQ(order_status(R"({"mobile":"1"})", first_key), GetParam().speaks_http ? 422 : 400);
  EXPECT_THAT(handled(), SizeIs(1));
}

TEST_P(Scenario, AFailureThatKeepsItsClaimIsReplayedToo) {
  serve("idempotent: { key: request, window: 1h, replay: true, keep_on_failure: true }");
  answer({.status = 404, .body = "no such item"});
  EXPECT_EQ(order_status(), 404);
  const HttpMessage again = order();
  EXPECT_EQ(again.status(), 404);
  EXPECT_EQ(again.body, "no such item");
  EXPECT_THAT(handled(), SizeIs(1));
}

TEST_P(Scenario, OnRedisTheOutcomeIsStoredBeforeTheClientHasItsReply) {
  const RedisServer redis;
  serve(replayed_by_key, "store: { redis: '" + redis.url() + "', timeout: 30s }");
  for (int i = 0; i < 10; ++i) {
    const std::string key = "Idempotency-Key: " + std::to_string(i) + "\r\n";
    EXPECT_EQ(order_status("{}", key), 200);
    EXPECT_EQ(order("{}", key).header("Idempotent-Replayed"), "true");
  }
  EXPECT_THAT(handled(), SizeIs(10));

  // A store that has stopped answering holds the reply back.
  handle([&](const AppRequest& /*request*/) {
    redis.signal(SIGSTOP);
    return AppReply();
  });
  auto held = std::async(std::launch::async, [&] { return order_status("{}", first_key); });
  EXPECT_TRUE(wait_until([&] { return handled().size() == 11; }));
  EXPECT_EQ(held.wait_for(100ms), std::future_status::timeout);
  redis.signal(SIGCONT);
  EXPECT_EQ(held.get(), 200);
}

TEST_P(Scenario, AFailureFreesTheKeyButAnExceptionMayHaveDoneTheWork) {
  serve("idempotent: { key: request, window: 1h }, failure: { json: code, not: 0 }");
  answer({.status = 400});
  EXPECT_EQ(order_status(), 400);
  answer({.body = R"({"code":7,"text":"out of stock"})"});
  EXPECT_EQ(order_status(), 200);
  crash();
  EXPECT_EQ(order_status(), 500);
  EXPECT_EQ(order_status(), 409);
  EXPECT_THAT(handled(), SizeIs(3));
}

TEST_P(Scenario, FailuresByStatusEarnABanAndSuccessesCostNothing) {
  serve("failure: { status: 401 }, limits: [{ count: 2, per: 1m, counts: failures, ban: 30m }]");
  for (int i = 0; i < 3; ++i) EXPECT_EQ(order_status(), 200);
  answer({.status = 401});
  EXPECT_EQ(order_status(), 401);
  EXPECT_EQ(order_status(), 401);
  clock->advance(10min);
  EXPECT_EQ(order().header("Retry-After"), "1200");
}

TEST_P(Scenario, FailuresAreReadInTheBody) {
  serve("failure: { json: code, not: 0 }, limits: [{ count: 1, per: 1m, counts: failures }]");
  EXPECT_EQ(order_status(), 200);
  EXPECT_EQ(order_status(), 200);
  answer({.body = R"({"code":1,"text":"wrong password"})"});
  EXPECT_EQ(order_status(), 200);
  EXPECT_EQ(order_status(), 429);
}

TEST_P(Scenario, ALockGivesARisingFenceAndIsReleasedEvenByAnException) {
  serve("lock: { name: stock, key: param.sku, wait: 0s }");
  const std::string body = R"({"sku":"7"})";
  crash();
  EXPECT_EQ(order_status(body), 500);
  answer({});
  EXPECT_EQ(order_status(body), 200);
  EXPECT_GT(handled().at(0).fence, 0);
  EXPECT_GT(handled().at(1).fence, handled().at(0).fence);

  const Permit held = hold_stock("7");
  ASSERT_TRUE(held);
  EXPECT_EQ(order_status(body), 423);
  EXPECT_EQ(order_status(R"({"sku":"0"})"), 200);
}

TEST_P(Scenario, ARequestThatWaitsGoesOnOnceItMay) {
  serve("limits: [{ key: probe }], lock: { name: stock, key: param.sku, wait: 1m }");
  Permit held = hold_stock("7");
  auto waiting = std::async(std::launch::async, [&] { return order(R"({"sku":"7"})"); });
  EXPECT_TRUE(wait_until([&] { return probes > 0; }));
  if (!GetParam().blocks_its_loop) {
    EXPECT_EQ(order_status(R"({"sku":"8"})"), 200);
  }
  EXPECT_EQ(waiting.wait_for(0s), std::future_status::timeout);
  held.finish(Outcome::success);
  const HttpMessage reply = waiting.get();
  EXPECT_EQ(reply.status(), 200);
  EXPECT_EQ(reply.header("RateLimit-Remaining"), "99");
  EXPECT_EQ(handled().back().body, R"({"sku":"7"})");
}

TEST_P(Scenario, AFallbackAnswersForAnErrorAnExceptionAndALimit) {
  const std::string spare = R"({"code":0,"text":"spare"})";
  serve("limits: [{ count: 3, per: 1m }], fallback: { methods: [POST], reply: { body: '" + spare +
        "' } }");
  const auto expect_fallback = [&] {
    const HttpMessage reply = order();
    EXPECT_EQ(reply.status(), 200);
    EXPECT_EQ(reply.body, spare);
    EXPECT_EQ(reply.header("Sluice-Fallback"), "reply");
    EXPECT_EQ(reply.header("X-Debug"), std::nullopt);
  };
  answer({.status = 404});
  EXPECT_EQ(order_status(), 404);
  answer({.status = 503, .headers = {{"X-Debug", "trace"}}});
  expect_fallback();
  crash();
  expect_fallback();
  expect_fallback();
  EXPECT_THAT(handled(), SizeIs(3));
}

INSTANTIATE_TEST_SUITE_P(Hosts, Scenario, testing::ValuesIn(hosts()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sluice::test
