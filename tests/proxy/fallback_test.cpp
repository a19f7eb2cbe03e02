#include <sluice/error.hpp>

#include <fmt/format.h>

#include "proxy/played_upstream.hpp"

namespace sluice::test {
namespace {

using Fallbacks = PlayedUpstream;

const std::string fixed = "fallback: {reply: {body: '[]'}}";
const std::string stale = "fallback: {last_good: 5m}";

TEST_F(Fallbacks, AnswerForAFailureABreakerOverloadAndALimit) {
  serve(fixed + ", upstream: {breaker: {failure_count: 2}}");
  const HttpMessage reply = begin("GET /").reply(500, "trace");
  EXPECT_EQ(reply.status(), 200);
  EXPECT_EQ(reply.body, "[]");
  EXPECT_EQ(reply.header("Content-Type"), "application/json; charset=utf-8");
  EXPECT_EQ(reply.header("Sluice-Fallback"), "reply");
  Work broken = begin("GET /");
  broken.upstream.close();
  EXPECT_EQ(read_message(broken.client).body, "[]");
  EXPECT_EQ(proxy->fetch("GET /").body, "[]");
  EXPECT_EQ(proxy->status("POST /"), 503);

  for (const std::string cap : {", concurrency: {max: 1}", ", limits: [{count: 1}]"}) {
    serve(fixed + cap);
    const Work held = begin("GET /");
    EXPECT_EQ(proxy->fetch("GET /").body, "[]");
  }
}

TEST_F(Fallbacks, FollowWhenAndMethods) {
  serve("fallback: {reply: {status: 202}, when: limit, methods: POST}, limits: [{count: 1}]");
  EXPECT_EQ(begin("GET /").reply(500).status(), 500);
  EXPECT_EQ(proxy->status("POST /"), 202);
  EXPECT_EQ(proxy->status("GET /"), 202);
  EXPECT_EQ(proxy->status("PUT /"), 429);
}

TEST_F(Fallbacks, NeverAnswerForABanOrACountsLimit) {
  for (const std::string kind : {"ban: 1h", "counts: failures"}) {
    serve(fmt::format("{}, failure: {{status: 401}}, limits: [{{count: 1, {}}}]", fixed, kind));
    begin("GET /").reply(401);
    EXPECT_EQ(proxy->status("GET /"), 429) << kind;
    EXPECT_EQ(proxy->status("GET /"), 429) << kind;
  }
}

TEST_F(Fallbacks, GiveTheLastGoodReplyMarkedAsStaleUntilItExpires) {
  serve("fallback: {last_good: 5m, reply: {body: none}}");
  begin("GET /").reply(200, "old");
  begin("GET /").reply(200, "new", "Cache-Control: max-age=600\r\n");
  proxy->advance_limits(299s);
  const HttpMessage reply = begin("GET /").reply(503);
  EXPECT_EQ(reply.body, "new");
  EXPECT_EQ(reply.header("Sluice-Fallback"), "last_good");
  EXPECT_EQ(reply.header("Age"), "299");
  EXPECT_EQ(reply.header("Cache-Control"), "no-store");
  proxy->advance_limits(1s);
  EXPECT_EQ(begin("GET /").reply(503).body, "none");
}

TEST_F(Fallbacks, NeverGiveOneCallersReplyToAnother) {
  serve(stale, "user: {header: X-Who}");
  for (const std::string name : {"Authorization", "Cookie", "X-Who", "X-Shop-Session",
                                 "X-Forwarded-For", "X-Forwarded-Host", "Accept-Language"}) {
    begin("GET /" + name, name + ": 192.0.2.1\r\n").reply(200, "mine", "Vary: Accept-Language\r\n");
    EXPECT_EQ(begin("GET /" + name, name + ": 192.0.2.2\r\n").reply(500).status(), 500) << name;
    EXPECT_EQ(begin("GET /" + name).reply(500).status(), 500) << name;
    EXPECT_EQ(begin("GET /" + name + "?a", name + ": 192.0.2.1\r\n").reply(500).status(), 500);
    EXPECT_EQ(begin("GET /" + name, name + ": 192.0.2.1\r\n").reply(500).body, "mine") << name;
  }
}

TEST_F(Fallbacks, FollowOnlyAVerifiedUserToAnotherAddress) {
  serve(stale, "user: {header: X-Who}");
  const auto from = [](const std::string& host, const std::string& more = "") {
    return "Cookie: lang=en\r\nX-Forwarded-For: 192.0.2." + host + "\r\n" + more;
  };
  begin("GET /", from("1")).reply(200, "mine");
  EXPECT_EQ(begin("GET /", from("2")).reply(500).status(), 500);
  EXPECT_EQ(begin("GET /", from("1")).reply(500).body, "mine");
  begin("GET /", from("1", "X-Who: ann\r\n")).reply(200, "ann's");
  EXPECT_EQ(begin("GET /", from("2", "X-Who: ann\r\n")).reply(500).body, "ann's");
}

TEST_F(Fallbacks, NeverKeepWhatThePolicyCallsAFailure) {
  serve(stale + ", failure: {json: code, not: 0}");
  Work good = begin("GET /", "Accept-Encoding: gzip\r\n");
  EXPECT_FALSE(good.request.header("Accept-Encoding") == "gzip");
  good.reply(200, R"({"code":0})");
  begin("GET /").reply(200, R"({"code":7})");
  EXPECT_EQ(begin("GET /").reply(500).body, R"({"code":0})");
}

TEST_F(Fallbacks, ForgetAReplyThatALaterOneForbidsOrRevokes) {
  serve(stale);
  const auto is_kept_after = [&](int status, const std::string& body, const std::string& headers) {
    begin("GET /").reply(200, "good");
    begin("GET /").reply(status, body, headers);
    return begin("GET /").reply(500).status() == 200;
  };
  EXPECT_TRUE(is_kept_after(429, "", ""));
  EXPECT_FALSE(is_kept_after(403, "", ""));
  EXPECT_FALSE(is_kept_after(200, "", "Set-Cookie: a=1\r\n"));
  EXPECT_FALSE(is_kept_after(200, "", "Cache-Control: private, No-Store\r\n"));
  EXPECT_FALSE(is_kept_after(200, "", "Vary: *\r\n"));
  EXPECT_FALSE(is_kept_after(200, std::string(256 * 1024 + 1, 'x'), ""));
}

TEST(LastGoodReplies, AreBoundedInEntriesAndInBytes) {
  for (const auto& [count, size] : {std::pair(10'001, 1), {200, 200'000}}) {
    Engine engine;
    engine.load(parse_rules("policies: {p: {match: /**, " + stale + "}}"));
    const Route route = engine.route({.method = "GET", .target = "/"});
    const Permit permit(std::nullopt);
    const std::string body(size, 'x');
    for (int i = 0; i < count; ++i)
      route.remember({.method = "GET", .target = "/" + std::to_string(i)}, permit,
                     {.status = 200, .body = body});
    const auto is_kept = [&](int i) {
      return route
          .fallback({.method = "GET", .target = "/" + std::to_string(i)}, permit,
                    {.trigger = Trigger::limit})
          .has_value();
    };
    EXPECT_FALSE(is_kept(0));
    EXPECT_TRUE(is_kept(count - 1));
  }
}

TEST(FallbackRules, NameTheFieldAtFault) {
  for (const auto& [text, field] :
       {std::pair("{when: limit}", "nothing to answer"),
        {"{reply: {status: 99}}", "reply.status"},
        {"{reply: {body: {a: 1}}}", "quotes"},
        {R"({reply: {headers: {A: "b\r\nC: d"}}})", "control character"},
        {"{last_good: 1m, methods: [POST]}", "methods[0]"},
        {"{last_good: 1m, when: [ban]}", "when"}}) {
    const std::string rules = std::string("policies: {p: {match: /**, fallback: ") + text + "}}";
    EXPECT_THAT([&] { (void)parse_rules(rules); },
                testing::ThrowsMessage<ConfigError>(HasSubstr(field)));
  }
}

}  // namespace
}  // namespace sluice::test
