// What every host that speaks HTTP does.
#include <sluice/signer.hpp>

#include "adapters/scenario.hpp"

namespace sluice::test {
namespace {

using namespace std::string_view_literals;
using testing::AnyOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* one_code_each = "limits: [{ key: param.mobile, count: 1, per: 1m }]";
constexpr std::string_view form_type = "Content-Type: application/x-www-form-urlencoded\r\n";
constexpr std::string_view multipart_type = "Content-Type: multipart/form-data; boundary=edge\r\n";

std::string part(const std::string& disposition, const std::string& content) {
  return "--edge\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n";
}
std::string mobile_part(const std::string& mobile) { return part(R"(name="mobile")", mobile); }
constexpr const char* last_part = "--edge--\r\n";

class HttpScenario : public Scenario {
 protected:
  HttpMessage send(std::string_view line, std::string_view headers = "",
                   std::string_view body = "") {
    return fetch(running->port(), line, headers, body);
  }
  int status(std::string_view line, std::string_view headers = "", std::string_view body = "") {
    return send(line, headers, body).status();
  }
};

TEST_P(HttpScenario, OneValueSharesItsBucketInEveryCarrier) {
  serve(one_code_each);
  const std::string upload = part(R"(name="photo"; filename="a;b.png")", "\x89PNG");
  EXPECT_EQ(status("POST /sms", multipart_type, upload + mobile_part("138") + last_part), 200);
  EXPECT_EQ(status("POST /sms", form_type, "mobile=%31%33%38"), 429);
  EXPECT_EQ(status("POST /sms", "Content-Type: application/problem+json\r\n", R"({"mobile":138})"),
            429);
  EXPECT_EQ(status("GET /sms?a=1&mobile=138"), 429);
  Socket socket(running->port());
  const std::string chunked_form =
      request_text("POST /sms", std::string(form_type) + "Transfer-Encoding: chunked\r\n") +
      chunk("mobile=1") + chunk("38") + chunk("");
  EXPECT_EQ(round_trip(socket, chunked_form).status(), 429);
  EXPECT_EQ(status("POST /sms", multipart_type, mobile_part("139") + last_part), 200);
}

TEST_P(HttpScenario, ARequestWithTwoReadingsIsRefused) {
  serve(one_code_each, "max_body: 1KiB");
  EXPECT_EQ(status("POST /sms?mobile=1", form_type, "mobile=2"), 400);
  EXPECT_EQ(status("POST /sms", form_type, "mobile=1&Mobile=2"), 400);
  EXPECT_EQ(order_status(R"({"mobile":"1","mobile":"2"})"), 400);
  EXPECT_EQ(status("POST /sms", multipart_type, mobile_part("1") + mobile_part("2") + last_part),
            400);
  EXPECT_EQ(status("POST /sms?mobile=1", multipart_type, mobile_part("2") + last_part), 400);
  EXPECT_EQ(status("POST /sms", multipart_type, mobile_part(std::string(1025, '1')) + last_part),
            413);
  constexpr auto gzipped_form =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\xcd\x4f\xca\xcc"
      "\x49\xb5\x35\x34\xb6\x00\x00\x5a\x42\xcc\x1d\x0a\x00\x00\x00"sv;
  EXPECT_EQ(
      status("POST /sms", std::string(form_type) + "Content-Encoding: gzip\r\n", gzipped_form),
      415);
  EXPECT_THAT(handled(), testing::IsEmpty());
}

TEST_P(HttpScenario, NoSpellingGivesTheHandlerASpentValue) {
  if (!GetParam().reads_params) GTEST_SKIP() << "it has no parameters of its own";
  serve(one_code_each);
  EXPECT_EQ(status("POST /sms", form_type, "mobile=138"), 200);
  for (const std::string odd :
       {"?mobile=138", "=mobile=138", "mobile=x=138", "mobile=138=x", "mobile==138",
        "mobile=138%00x", "mobile%00x=138", "mobile=138%zz"}) {
    for (const bool in_query : {true, false}) {
      clock->advance(1min);
      EXPECT_EQ(status("GET /sms?mobile=138"), 200);
      const std::size_t before = handled().size();
      in_query ? send("GET /sms?" + odd) : send("POST /sms", form_type, odd);
      EXPECT_TRUE(handled().size() == before || handled().back().mobile != "138") << odd;
    }
  }
  EXPECT_EQ(handled().at(0).mobile, "138");
  EXPECT_EQ(status("GET /sms?token=YQ==&mobile=139"), 200);
}

TEST_P(HttpScenario, HeadersThatTheFrameworkAddsAreNotTheClients) {
  serve("limits: [{ key: header.Remote-Port, on_missing: reject }]");
  EXPECT_EQ(status("GET /a"), 400);
  EXPECT_EQ(status("GET /a", "Remote-Port: 1\r\n"), 200);
}

TEST_P(HttpScenario, TheLastLineOfForwardedAddressesIsTheProxys) {
  if (GetParam().drops_repeated_headers) GTEST_SKIP() << "its parser keeps only the first line";
  serve("limits: [{ key: ip, count: 1, per: 1m }]", "trusted_proxies: [127.0.0.1]");
  const std::string proxys = "Accept: */*\r\nX-Forwarded-For: 203.0.113.5\r\n";
  EXPECT_EQ(status("GET /a", "X-Forwarded-For: 198.51.100.1\r\n" + proxys), 200);
  EXPECT_EQ(status("GET /a", "X-Forwarded-For: 198.51.100.2\r\n" + proxys), 429);
}

TEST_P(HttpScenario, EachPeerHasItsOwnQuota) {
  serve("limits: [{ key: ip, count: 1, per: 1m }]");
  EXPECT_EQ(status("GET /a"), 200);
  EXPECT_EQ(status("GET /a"), 429);
  Socket other(running->port(), "127.0.0.1", "127.0.0.2");
  EXPECT_EQ(round_trip(other, request_text("GET /a")).status(), 200);
}

TEST_P(HttpScenario, NoSpellingOfAPathEscapesItsPolicy) {
  serve("match: GET /api/login, limits: [{ count: 1, per: 1m }]");
  EXPECT_EQ(status("GET /api/login"), 200);
  for (const std::string path : {"/api/login/", "/api/Login", "/api//login", "/api/x/../login",
                                 "/api/login?x=1", "/api/%6cogin", "/api%2Flogin"})
    EXPECT_THAT(status("GET " + path), AnyOf(429, 400)) << path;
  // A policy beside a handler is for whatever reaches that handler.
  EXPECT_EQ(status("GET /api/login-help"), GetParam().declares_policy ? 429 : 200);
}

TEST_P(HttpScenario, PathValuesAreKeys) {
  serve("match: 'GET /users/{id}', limits: [{ key: path.id, count: 1, per: 1m }]");
  EXPECT_EQ(status("GET /users/1"), 200);
  EXPECT_EQ(status("GET /users/%31"), 429);
  EXPECT_EQ(status("GET /users/2"), 200);
}

TEST_P(HttpScenario, APreflightSpendsNothingAndBringsTheHandlerNoQuery) {
  serve("limits: [{ count: 1, per: 1m }]");
  const auto preflight = [&] {
    return status("OPTIONS /sms?mobile=138",
                  "Origin: https://shop.test\r\nAccess-Control-Request-Method: POST\r\n");
  };
  EXPECT_THAT(preflight(), AnyOf(200, 204));
  EXPECT_EQ(order_status(), 200);
  EXPECT_THAT(preflight(), AnyOf(200, 204));
  EXPECT_EQ(order_status(), 429);
  for (const AppRequest& request : handled())
    EXPECT_THAT(request.target + request.mobile, testing::Not(HasSubstr("138")));
}

TEST_P(HttpScenario, ARefusalIsAProblemThatAListedOriginMayRead) {
  serve("limits: [{ count: 1, per: 1m }]", "cors_origins: ['https://shop.test']");
  answer({.headers = {{"Access-Control-Expose-Headers", "ETag"}, {"ratelimit-limit", "500"}}});
  const HttpMessage admitted = order("{}", "Origin: https://shop.test\r\n");
  EXPECT_THAT(admitted.headers("RateLimit-Limit"), ElementsAre("1"));
  EXPECT_THAT(admitted.header("Access-Control-Expose-Headers").value_or(""),
              testing::AllOf(HasSubstr("ETag"), HasSubstr("RateLimit-Remaining")));

  const HttpMessage refused = order("{}", "Origin: https://shop.test\r\n");
  EXPECT_EQ(refused.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(refused.header("Access-Control-Allow-Origin"), "https://shop.test");
  EXPECT_THAT(refused.body, HasSubstr(R"("status":429)"));
  EXPECT_EQ(order("{}", "Origin: https://other.test\r\n").header("Access-Control-Allow-Origin"),
            std::nullopt);
}

TEST_P(HttpScenario, TheRuleFileChoosesTheEnvelopeAndTheDialect) {
  serve("limits: [{ count: 1, per: 1m }]",
        "quota_headers: x_ratelimit\nrefusal: { status: 200, body: '{\"code\":{code}}' }");
  EXPECT_EQ(order().header("X-RateLimit-Remaining"), "0");
  const HttpMessage refused = order();
  EXPECT_EQ(refused.status(), 200);
  EXPECT_EQ(refused.body, R"({"code":429})");
}

TEST_P(HttpScenario, TheConnectionOutlivesRefusalsOfABodyAndOfAHead) {
  // Crow gives any error a body, even for a HEAD.
  serve("limits: [{ count: 1, per: 1m }]", "refusal: { status: 200 }");
  Socket socket(running->port());
  EXPECT_EQ(round_trip(socket, request_text("GET /a")).header("Retry-After"), std::nullopt);
  EXPECT_EQ(round_trip(socket, request_text("POST /a", form_type, "a=1")).header("Retry-After"),
            "60");
  EXPECT_EQ(round_trip(socket, request_text("HEAD /a")).header("Retry-After"), "60");
  clock->advance(1min);
  const HttpMessage last = round_trip(socket, request_text("GET /a"));
  EXPECT_EQ(last.start_line().substr(0, 12), "HTTP/1.1 200");
  EXPECT_EQ(last.body, AppReply().body);
}

TEST_P(HttpScenario, FailuresAreReadInAHeader) {
  serve("failure: { header: X-Error }, limits: [{ count: 1, per: 1m, counts: failures }]");
  EXPECT_EQ(order_status(), 200);
  answer({.headers = {{"X-Error", "wrong password"}}});
  EXPECT_EQ(order_status(), 200);
  EXPECT_EQ(order_status(), 429);
}

TEST_P(HttpScenario, AStoredReplyKeepsItsHeadersButNotItsCookie) {
  serve("idempotent: { key: request, window: 1h, replay: true }");
  answer({.status = 201, .headers = {{"Location", "/orders/1"}, {"Set-Cookie", "sid=1"}}});
  EXPECT_THAT(order().header("Set-Cookie").value_or(""), HasSubstr("sid=1"));
  const HttpMessage again = order();
  EXPECT_EQ(again.status(), 201);
  EXPECT_EQ(again.header("Location"), "/orders/1");
  EXPECT_EQ(again.header("Content-Type"), "application/json");
  EXPECT_EQ(again.header("Set-Cookie"), std::nullopt);
  EXPECT_EQ(handled().size(), 1U);
}

TEST_P(HttpScenario, TheLastGoodReplyGoesOnlyToItsOwnCaller) {
  serve("fallback: { last_good: 5m }");
  EXPECT_EQ(status("GET /cart", "Cookie: sid=ann\r\n"), 200);
  answer({.headers = {{"Set-Cookie", "sid=new"}}});
  EXPECT_EQ(status("GET /cart", "Cookie: sid=cy\r\n"), 200);
  crash();
  const HttpMessage stale = send("GET /cart", "Cookie: sid=ann\r\n");
  EXPECT_EQ(stale.body, AppReply().body);
  EXPECT_EQ(stale.header("Sluice-Fallback"), "last_good");
  EXPECT_EQ(status("GET /cart", "Cookie: sid=bob\r\n"), 500);
  EXPECT_EQ(status("GET /cart", "Cookie: sid=cy\r\n"), 500);
}

TEST_P(HttpScenario, ASignatureCoversTheRawRequestAndNamesItsApp) {
  const std::string secret(32, 's');
  serve("signature: { scheme: rfc9421 }", "apps: { partner: { secrets: [" + secret + "] } }");
  const std::string target = "/hooks/a%20b?note=x%26y";
  const std::string body = R"({"paid": true})";
  const std::vector<Field> sent{{"Host", "app.test"}, {"Content-Type", "application/json"}};
  const HttpRequest request{"POST", target, sent, body};
  std::string headers = "Content-Type: application/json\r\n";
  for (const auto& [name, value] : Signer({.scheme = Scheme::rfc9421, .app = "partner"}, secret)
                                       .sign({.http = &request}, {.time = clock->wall()}))
    headers.append(name).append(": ").append(value).append("\r\n");

  EXPECT_EQ(status("POST " + target, headers, R"({"paid": null})"), 401);
  EXPECT_EQ(status("POST " + target, headers, body), 200);
  EXPECT_EQ(status("POST " + target, headers, body), 401);
  ASSERT_EQ(handled().size(), 1U);
  EXPECT_EQ(handled()[0].app, "partner");
}

TEST_P(HttpScenario, LoadedRulesApplyAtOnceUnlessThePolicyIsDeclaredInCode) {
  serve("limits: [{ count: 1, per: 1m }]");
  EXPECT_EQ(order_status(), 200);
  EXPECT_EQ(order_status(), 429);
  Rules rules = parse_rules("policies: { other: { match: /shop.Shop/Order, deny: [127.0.0.1] } }");
  if (GetParam().declares_policy) rules.policies.clear();
  shared_engine().load(rules);
  EXPECT_EQ(order_status(), GetParam().declares_policy ? 429 : 403);
}

std::vector<Host> http_hosts() {
  std::vector<Host> all = hosts();
  std::erase_if(all, [](const Host& host) { return !host.speaks_http; });
  return all;
}

INSTANTIATE_TEST_SUITE_P(Hosts, HttpScenario, testing::ValuesIn(http_hosts()),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(HttpScenario);

}  // namespace
}  // namespace sluice::test
