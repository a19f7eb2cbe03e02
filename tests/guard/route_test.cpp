#include <array>

#include <gmock/gmock.h>
#include <sluice/sluice.hpp>

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Routes : public testing::Test {
 protected:
  /// The reply to a second SMS, 100 ms before it would pass.
  HttpReply refuse(std::string_view origin = {}) {
    engine.load(rules);
    EXPECT_TRUE(engine.route(sms).admit(sms));
    clock->advance(1min - 100ms);
    Route route = engine.route(sms);
    HttpReply reply = route.refusal(route.admit(sms), origin);
    clock->advance(100ms);
    return reply;
  }

  Limit& limit() { return rules.policies["sms"].limits[0]; }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Engine engine{{.clock = clock}};
  HttpRequest sms{.method = "POST", .target = "/sms", .peer = "203.0.113.5"};
  Rules rules{
      .policies = {
          {"sms", {.match = {"POST /sms"}, .limits = {{.count = 1, .message = "slow down"}}}}}};
};

TEST_F(Routes, RefuseWithAProblemAndRoundTheWaitUp) {
  const HttpReply reply = refuse();
  EXPECT_EQ(reply.status, 429);
  EXPECT_EQ(
      reply.headers,
      "Content-Type: application/problem+json\r\nCache-Control: no-store\r\nRetry-After: 1\r\n"
      "RateLimit-Limit: 1\r\nRateLimit-Remaining: 0\r\nRateLimit-Reset: 1\r\n");
  EXPECT_EQ(
      reply.body,
      R"({"type":"about:blank","title":"Too Many Requests","status":429,"detail":"slow down","retry_after":1})");
}

TEST_F(Routes, FillAnEnvelopeWithEscapedTextOnce) {
  limit().message = "请求\"{code}\"\n\\";
  rules.refusal = {.status = 200,
                   .body = R"({"code":{code},"msg":"{message}","data":{"wait":{retry_after}}})",
                   .codes = {{Reason::limited, "1001"}}};
  const HttpReply reply = refuse();
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.headers, AllOf(HasSubstr("application/json"), HasSubstr("Retry-After: 1\r\n")));
  EXPECT_EQ(reply.body, R"({"code":1001,"msg":"请求\"{code}\"\n\\","data":{"wait":1}})");
}

TEST_F(Routes, RejectAnEnvelopeThatWouldNotBeJson) {
  const std::array<std::pair<Refusal, std::string_view>, 4> mistakes{{
      {{.body = R"({"msg":{message}})"}, "not JSON"},
      {{.body = R"({"code":{code}})", .codes = {{Reason::too_large, "BIG"}}}, "in quotes"},
      {{.body = R"({"msg":"{msg}"})"}, "{msg} is not a placeholder"},
      {{.status = 204}, "refusal.status"},
  }};
  for (const auto& [refusal, cause] : mistakes) {
    rules.refusal = refusal;
    EXPECT_THAT([&] { engine.load(rules); }, ThrowsMessage<ConfigError>(HasSubstr(cause)));
  }
}

TEST_F(Routes, KeepBytesThatAreNotTextOutOfAProblem) {
  EXPECT_THAT(problem_reply(400, "a\xff\x01").body, HasSubstr("\"a\xef\xbf\xbd\\u0001\""));
}

TEST_F(Routes, SpeakEachQuotaDialect) {
  rules.quota_headers = QuotaHeaders::x_ratelimit;
  EXPECT_THAT(refuse().headers, HasSubstr("\r\nX-RateLimit-Remaining: 0\r\n"));
  rules.quota_headers = QuotaHeaders::structured;
  EXPECT_THAT(
      refuse().headers,
      HasSubstr("RateLimit: \"default\";r=0;t=1\r\nRateLimit-Policy: \"default\";q=1;w=60\r\n"));
  rules.quota_headers = QuotaHeaders::none;
  EXPECT_THAT(refuse().headers, AllOf(HasSubstr("Retry-After"), Not(HasSubstr("RateLimit"))));
}

TEST_F(Routes, LetOnlyListedOriginsReadARefusal) {
  rules.cors_origins = {"https://shop.example"};
  EXPECT_THAT(
      refuse("https://shop.example").headers,
      AllOf(HasSubstr("Allow-Origin: https://shop.example\r\n"),
            HasSubstr("Allow-Credentials: true"), HasSubstr("Expose-Headers: Retry-After")));
  EXPECT_THAT(refuse("https://shop.example.evil.test").headers, Not(HasSubstr("Access-Control")));
  rules.cors_origins = {"*"};
  EXPECT_THAT(refuse("https://any.example").headers,
              AllOf(HasSubstr("Allow-Origin: *\r\n"), Not(HasSubstr("Credentials"))));
}

TEST_F(Routes, TakeEachExitFromTheMostSpecificPolicyThatHasIt) {
  rules.upstream = {.url = "http://127.0.0.1:3000"};
  rules.policies["all"] = {
      .match = {"/**"}, .upstream = Upstream{.timeout = 5s}, .refusal = Refusal{.status = 403}};
  EXPECT_EQ(refuse().status, 403);
  const Route route = engine.route(sms);
  EXPECT_EQ(route.upstream()->url, "http://127.0.0.1:3000");
  EXPECT_EQ(route.upstream()->timeout, 5s);
  rules.policies["sms"].refusal = {.status = 418};
  EXPECT_EQ(refuse().status, 418);
}

TEST_F(Routes, BoundOnlyABodyThatARuleReads) {
  rules.max_body = 8;
  sms.body = R"({"mobile":"1"})";
  engine.load(rules);
  EXPECT_FALSE(engine.route(sms).check_body_size(9));
  limit().key = "param.mobile";
  engine.load(rules);
  EXPECT_FALSE(engine.route(sms).check_body_size(8));
  EXPECT_EQ(engine.route(sms).admit(sms).rejection().status(), 413);
}

/// Admits a request, and finishes it with this reply.
Permit serve(const Engine& engine, const HttpRequest& request, const HttpResponse& response) {
  Route route = engine.route(request);
  Permit permit = route.admit(request);
  route.finish(permit, response, [] {});
  return permit;
}

TEST_F(Routes, ClearFailuresOnlyForASuccessAtThePatternItself) {
  engine.load({.policies = {{"login",
                             {.match = {"POST /userLogin"},
                              .limits = {{.key = "param.account",
                                          .count = 2,
                                          .counts = Counts::failures,
                                          .clear_on_success = true}},
                              .failure = Failure{.status = {"401"}}}}}});
  const HttpRequest login{.method = "POST", .target = "/userLogin?account=v"};
  const std::vector<std::tuple<HttpRequest, int, bool>> between{
      {login, 200, true},
      {login, 308, false},
      {{.method = "GET", .target = "/userLogin?account=v&_method=POST"}, 200, false},
      {{.method = "POST", .target = "/userLogin/?account=v"}, 200, false},
      {{.method = "POST", .target = "/userlogin?account=v"}, 200, false}};
  for (const auto& [request, status, clears] : between) {
    clock->advance(1min);
    EXPECT_TRUE(serve(engine, login, {401}));
    EXPECT_TRUE(serve(engine, request, {status}));
    EXPECT_TRUE(serve(engine, login, {401}));
    EXPECT_EQ(static_cast<bool>(serve(engine, login, {401})), clears) << request.target;
  }
}

TEST_F(Routes, LeaveALockToLapseWhenTheUpstreamTimesOut) {
  rules.policies["sms"] = {.match = {"POST /sms"}, .lock = Lock{.wait = 0s}};
  engine.load(rules);
  EXPECT_TRUE(engine.route(sms).needs_body());
  EXPECT_TRUE(serve(engine, sms, {504}));
  EXPECT_TRUE(serve(engine, sms, {.status = 504, .timed_out = true}));
  EXPECT_FALSE(serve(engine, sms, {200}));
  clock->advance(30s);
  EXPECT_TRUE(serve(engine, sms, {200}));
}

TEST_F(Routes, GiveAWebhooksSenderTheTrueStatus) {
  rules.refusal = {.status = 200};
  rules.apps = Apps{{"hub", {{"a-webhook-secret-of-some-length"}}}};
  rules.policies["sms"].signature = {.scheme = Scheme::github, .app = "hub"};
  engine.load(rules);
  Route route = engine.route(sms);
  EXPECT_EQ(route.refusal(route.admit(sms), "").status, 401);
}

TEST_F(Routes, ReplayToNoOtherPersonOrHostBehindOneApp) {
  const Signature signature{.scheme = Scheme::sha256_params, .app = "shop"};
  const std::string secret = "a-secret-of-the-partner";
  rules.apps = Apps{{"shop", {{secret}}}};
  rules.policies["sms"] = {
      .match = {"POST /sms"}, .idempotent = Idempotent{.replay = true}, .signature = signature};
  engine.load(rules);
  const auto send = [&](std::string_view host, std::string_view token) {
    std::vector<Field> fields{{"Host", host}, {"Authorization", token}};
    const auto added = Signer(signature, secret).sign({.http = &sms}, {.time = clock->wall()});
    for (const SignedHeader& header : added) fields.push_back({header.name, header.value});
    return serve(engine, {.method = "POST", .target = "/sms", .headers = fields},
                 {200, {}, "private"});
  };
  clock->set_wall(1'800'000'000s);
  EXPECT_TRUE(send("a.test", "alice"));
  EXPECT_TRUE(send("a.test", "alice").rejection().replay);
  EXPECT_TRUE(send("a.test", "bob"));
  EXPECT_FALSE(send("b.test", "alice").rejection().replay);
}

TEST_F(Routes, ExplainWithoutSpending) {
  engine.load(rules);
  const Explanation explanation = engine.route(sms).explain(sms);
  EXPECT_EQ(explanation.client_address, "203.0.113.5");
  ASSERT_EQ(explanation.matches.size(), 1);
  EXPECT_EQ(explanation.matches[0].keys.at(0).value, "203.0.113.5");
  EXPECT_TRUE(engine.route(sms).admit(sms));
}

}  // namespace
}  // namespace sluice::test
