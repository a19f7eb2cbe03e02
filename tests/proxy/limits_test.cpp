#include <list>

#include "proxy/proxy_fixture.hpp"

namespace sluice::test {
namespace {

constexpr std::string_view form = "Content-Type: application/x-www-form-urlencoded\r\n";

class Limits : public testing::Test {
 protected:
  /// Serves one policy with these `limits`, after any other `settings`.
  void serve(const std::string& match, const std::string& limits,
             const std::string& settings = "trusted_proxies: [127.0.0.0/8]", unsigned threads = 1) {
    proxy.emplace(upstream.url(),
                  settings + "\npolicies: {p: {match: '" + match + "', limits: [" + limits + "]}}",
                  server::ServerOptions{.threads = threads});
  }
  int from(const std::string& forwarded_for, std::string_view line = "GET /") {
    return proxy->status(line, "X-Forwarded-For: " + forwarded_for + "\r\n");
  }
  int post(const std::string& member, const std::string& value) {
    return proxy->status("POST /", json, "{\"" + member + "\":" + value + "}");
  }

  TestUpstream upstream;
  std::optional<Proxy> proxy;
};

TEST_F(Limits, IgnoreAnAddressThatTheCallerPicks) {
  serve("/**", "{key: ip, count: 3}");
  for (const std::string own : {"1", "2", "3"})
    EXPECT_EQ(from("198.51.100." + own + ", 203.0.113.5"), 200);
  EXPECT_EQ(from("198.51.100.4, 203.0.113.5"), 429);

  serve("/**", "{key: ip, count: 3}", "trusted_proxies: []");
  for (const std::string own : {"1", "2", "3"}) EXPECT_EQ(from("198.51.100." + own), 200);
  EXPECT_EQ(from("198.51.100.4"), 429);
}

TEST_F(Limits, CountAnAddressWhateverItsPort) {
  serve("/**", "{key: ip, count: 1}");
  EXPECT_EQ(from("203.0.113.5:4001"), 200);
  EXPECT_EQ(from("203.0.113.5:4002"), 429);
  EXPECT_EQ(from("203.0.113.6:4001"), 200);
  EXPECT_EQ(from("[2001:db8::1]:4001"), 200);
  EXPECT_EQ(from("[2001:db8::1]:4002"), 429);
}

TEST_F(Limits, TrustAnIpv6ProxyAndGroupItsClientsByNetwork) {
  serve("/**", "{key: ip, count: 1}", "listen: '[::1]:0'\ntrusted_proxies: ['::1/128']");
  Socket client(proxy->port(), "::1");
  const auto status = [&](const std::string& address) {
    return round_trip(client, request_text("GET /", "X-Forwarded-For: " + address + "\r\n"))
        .status();
  };
  EXPECT_EQ(status("2001:db8:1::1"), 200);
  EXPECT_EQ(status("2001:db8:2::1"), 200);
  EXPECT_EQ(status("2001:db8:1::2"), 429);
  EXPECT_EQ(upstream.requests().at(0).header("X-Forwarded-For"), "2001:db8:1::1, ::1");
}

TEST_F(Limits, CountATrustedPeerThatNamesNoClient) {
  serve("/**", "{key: ip, count: 1}");
  for (const char* peer : {"127.0.0.2", "127.0.0.3"}) {
    Socket client(proxy->port(), "127.0.0.1", peer);
    EXPECT_EQ(round_trip(client, request_text("GET /")).status(), 200);
    EXPECT_EQ(round_trip(client, request_text("GET /")).status(), 429);
  }
}

TEST_F(Limits, CountOneAccountInAnySpelling) {
  serve("POST /", "{key: param.email, count: 2}");
  EXPECT_EQ(post("email", R"("ann@example.test")"), 200);
  EXPECT_EQ(post("email", R"("Ann@Example.Test")"), 200);
  EXPECT_EQ(post("email", R"("  ann@example.test ")"), 429);
  EXPECT_EQ(post("email", R"("ａｎｎ＠ｅｘａｍｐｌｅ．ｔｅｓｔ")"), 429);
}

TEST_F(Limits, CountOnePhoneInAnySpelling) {
  serve("POST /", "{key: phone(param.mobile), count: 1}", "phone_country: 86");
  EXPECT_EQ(post("mobile", R"("13800000000")"), 200);
  EXPECT_EQ(post("mobile", R"("+8613800000000")"), 429);
  EXPECT_EQ(post("mobile", R"("0086 138-0000-0000")"), 429);
  EXPECT_EQ(post("mobile", R"("+13800000000")"), 200);
}

TEST_F(Limits, CountOneValueInAnyCarrier) {
  serve("POST /", "{key: param.mobile, count: 1}");
  const std::string body = R"({"mobile":"138"})";
  EXPECT_EQ(proxy->status("POST /", json, body), 200);
  EXPECT_EQ(proxy->status("POST /", "Content-Type: application/json; charset=UTF-8\r\n", body),
            429);
  EXPECT_EQ(proxy->status("POST /", "Content-Type: application/vnd.api+json\r\n", body), 429);
  EXPECT_EQ(proxy->status("POST /", form, "mobile=138"), 429);
  EXPECT_EQ(proxy->status(
                "POST /", "Content-Type: multipart/form-data; boundary=b\r\n",
                "--b\r\nContent-Disposition: form-data; name=\"mobile\"\r\n\r\n138\r\n--b--\r\n"),
            429);
  EXPECT_EQ(proxy->status("POST /?mobile=138"), 429);
  EXPECT_EQ(proxy->status("POST /?mobile=139", json, body), 400);
}

TEST_F(Limits, CountAMissingValueForEachAddress) {
  serve("POST /", "{key: param.mobile, count: 1}");
  for (const int status : {200, 429}) {
    EXPECT_EQ(from("203.0.113.5", "POST /"), status);
    EXPECT_EQ(from("203.0.113.6", "POST /"), status);
  }
}

TEST_F(Limits, RefuseAValueThatIsNoScalarAndCountAHugeOne) {
  serve("POST /", "{key: param.mobile, count: 1}");
  EXPECT_EQ(post("mobile", "[1]"), 400);
  EXPECT_EQ(post("mobile", "{}"), 400);
  const std::string huge = '"' + std::string(100'000, '7');
  EXPECT_EQ(post("mobile", huge + "a\""), 200);
  EXPECT_EQ(post("mobile", huge + "a\""), 429);
  EXPECT_EQ(post("mobile", huge + "b\""), 200);
}

TEST_F(Limits, RefuseABodyWithTwoReadingsOrNone) {
  serve("POST /", "{key: param.mobile, count: 9}");
  EXPECT_EQ(post("mobile", R"("1","mobile":"2")"), 400);
  EXPECT_EQ(post("mobile", R"("1","Mobile":"2")"), 400);
  EXPECT_EQ(post("deep", std::string(129, '[') + std::string(129, ']')), 400);
  EXPECT_EQ(
      proxy->status("POST /", std::string(json) + "Content-Encoding: gzip\r\n", "\x1f\x8b\x08"),
      415);
  EXPECT_EQ(post("mobile", "1" + std::string(1 << 20, ' ')), 413);
  EXPECT_EQ(upstream.connections(), 0);
}

TEST_F(Limits, CountOnePathInAnySpelling) {
  serve("POST /api/login", "{key: ip, count: 1}");
  EXPECT_EQ(proxy->status("POST /api/login"), 200);
  for (const std::string path :
       {"/api/login/", "/api/Login", "//api/login", "/api/x/../login", "/api/login?x=1"}) {
    EXPECT_THAT(proxy->status("POST " + path), testing::AnyOf(429, 400)) << path;
  }
  EXPECT_EQ(proxy->status("POST /api/login-help"), 200);
}

TEST_F(Limits, SpendNothingOnAPreflight) {
  serve("/sms", "{key: global, count: 1}", "cors_origins: ['https://shop.test']");
  const std::string origin = "Origin: https://shop.test\r\n";
  const std::string preflight = origin + "Access-Control-Request-Method: POST\r\n";
  EXPECT_EQ(proxy->status("OPTIONS /sms", preflight), 200);
  EXPECT_EQ(proxy->status("POST /sms", origin), 200);
  EXPECT_EQ(proxy->status("OPTIONS /sms", preflight), 200);
  const HttpMessage refusal = proxy->fetch("POST /sms", origin);
  EXPECT_EQ(refusal.status(), 429);
  EXPECT_EQ(refusal.header("Access-Control-Allow-Origin"), "https://shop.test");
  EXPECT_EQ(proxy->fetch("POST /sms", "Origin: https://other.test\r\n")
                .header("Access-Control-Allow-Origin"),
            std::nullopt);
}

TEST_F(Limits, ShareACountAcrossPathValues) {
  serve("/users/{id}", "{key: ip, count: 2}");
  EXPECT_EQ(proxy->status("GET /users/1"), 200);
  EXPECT_EQ(proxy->status("GET /users/2"), 200);
  EXPECT_EQ(proxy->status("GET /users/3"), 429);
}

TEST_F(Limits, AdmitExactlyTheirCountInOneInstant) {
  serve("/**", "{key: ip, count: 10}", "trusted_proxies: []", 4);
  std::list<Socket> clients;
  for (int i = 0; i < 100; ++i) clients.emplace_back(proxy->port());
  for (const Socket& client : clients) client.send(request_text("GET /"));
  std::map<int, int> statuses;
  for (Socket& client : clients) ++statuses[read_message(client).status()];
  EXPECT_EQ(statuses, (std::map<int, int>{{200, 10}, {429, 90}}));
  EXPECT_EQ(upstream.requests().size(), 10);
  proxy->advance_limits(1min);
  EXPECT_EQ(proxy->status("GET /"), 200);
}

TEST_F(Limits, GiveATrueRetryAfter) {
  serve("/**", "{key: ip, count: 1, per: 1m}, {key: ip, count: 2, per: 1d}");
  EXPECT_EQ(proxy->status("GET /"), 200);
  proxy->advance_limits(59900ms);
  EXPECT_EQ(proxy->fetch("GET /").header("Retry-After"), "1");
  proxy->advance_limits(1s);
  EXPECT_EQ(proxy->status("GET /"), 200);
  EXPECT_EQ(proxy->fetch("GET /").header("Retry-After"), "86340");
  proxy->advance_limits(86340s);
  EXPECT_EQ(proxy->status("GET /"), 200);
}

TEST_F(Limits, ChargeAllOrNothingInEitherOrder) {
  for (const char* limits :
       {"{count: 1, per: 1m}, {count: 10, per: 1d}", "{count: 10, per: 1d}, {count: 1, per: 1m}"}) {
    serve("/**", limits);
    for (int call = 0; call < 20; ++call) EXPECT_EQ(proxy->status("GET /"), call == 0 ? 200 : 429);
    for (int minute = 1; minute <= 10; ++minute) {
      proxy->advance_limits(1min);
      EXPECT_EQ(proxy->status("GET /"), minute <= 9 ? 200 : 429);
    }
  }
}

TEST_F(Limits, SpendNothingGlobalOnARefusedAddress) {
  serve("/**", "{key: global, count: 2}, {key: ip, count: 1}");
  for (const int status : {200, 429, 429, 429}) EXPECT_EQ(from("203.0.113.5"), status);
  EXPECT_EQ(from("203.0.113.6"), 200);
}

TEST_F(Limits, RefuseWithAProblemDocument) {
  serve("/**", "{key: ip, count: 1, message: 请求过于频繁}");
  EXPECT_EQ(proxy->status("GET /"), 200);
  const HttpMessage refusal = proxy->fetch("GET /");
  EXPECT_EQ(refusal.start_line(), "HTTP/1.1 429 Too Many Requests");
  EXPECT_EQ(refusal.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(refusal.header("RateLimit-Remaining"), "0");
  EXPECT_THAT(refusal.header("Date").value_or(""), testing::EndsWith(" GMT"));
  EXPECT_THAT(refusal.body, HasSubstr(R"("detail":"请求过于频繁")"));
}

TEST(Refusals, ComeInTheApplicationsEnvelopeEvenForAFailedUpstream) {
  const TestUpstream upstream([](const HttpMessage&) { return ""; });
  const Proxy proxy(upstream.url(), R"(
refusal: { status: 200, body: '{"code":{code},"msg":"{message}","wait":{retry_after}}' }
policies: { p: { match: /**, limits: [{ key: global, count: 1, message: 'too "fast"' }] } }
)");
  EXPECT_EQ(proxy.fetch("GET /").body,
            R"({"code":502,"msg":"the upstream gave no valid reply","wait":0})");
  const HttpMessage refusal = proxy.fetch("GET /");
  EXPECT_EQ(refusal.status(), 200);
  EXPECT_EQ(refusal.body, R"({"code":429,"msg":"too \"fast\"","wait":60})");
}

TEST(Quotas, ReplaceTheUpstreamsOnLimitedRoutesOnly) {
  const TestUpstream upstream(
      [](const HttpMessage&) { return reply_text(200, "", "ratelimit-limit: 7\r\n"); });
  const Proxy proxy(upstream.url(),
                    "policies: {p: {match: /a, limits: [{key: global, count: 3}]}}");
  const HttpMessage limited = proxy.fetch("GET /a");
  EXPECT_EQ(limited.header("RateLimit-Limit"), "3");
  EXPECT_EQ(limited.header("RateLimit-Remaining"), "2");
  EXPECT_EQ(limited.header("RateLimit-Reset"), "60");
  const HttpMessage free = proxy.fetch("GET /b");
  EXPECT_EQ(free.header("RateLimit-Limit"), "7");
  EXPECT_EQ(free.header("RateLimit-Remaining"), std::nullopt);
}

}  // namespace
}  // namespace sluice::test
