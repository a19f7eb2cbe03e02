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
