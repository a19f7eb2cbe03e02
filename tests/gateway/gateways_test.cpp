// The configurations in examples/gateways, on the real gateways.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gateway/endpoint.hpp"
#include "support/child_process.hpp"
#include "support/http_client.hpp"
#include "support/nginx.hpp"
#include "support/test_upstream.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

using Replacements = std::vector<std::pair<std::string, std::string>>;

std::string example(const std::string& name, const Replacements& replacements) {
  std::string text = read_file(SLUICE_SOURCE_DIR "/examples/gateways/" + name);
  for (const auto& [from, to] : replacements) {
    for (std::size_t at = text.find(from); at != std::string::npos;
         at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
  }
  return text;
}

class BehindAGateway : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "traefik" && ChildProcess({"traefik", "version"}).wait() == 127)
      GTEST_SKIP() << "traefik is not on PATH";
  }

  /// `more` follows the example rules, and `changes` are made in the gateway's configuration too.
  void start(const std::string& more = "", Replacements changes = {}) {
    changes.insert(changes.begin(), {"kind: nginx", "kind: " + GetParam()});
    Replacements in_rules = changes;
    in_rules.emplace_back(":8081", ":0");
    sluice.emplace(example("rules.yaml", in_rules) + more);
    changes.insert(changes.end(), {{":3000", fmt::format(":{}", app.port())},
                                   {":8081", fmt::format(":{}", sluice->port())},
                                   {"listen 8080", fmt::format("listen 127.0.0.1:{}", port)},
                                   {":8080 {", fmt::format(":{} {{\n\tbind 127.0.0.1", port)}});
    gateway.emplace(command(changes), std::vector{"XDG_CONFIG_HOME=" + home.path().string(),
                                                  "XDG_DATA_HOME=" + home.path().string()});
    ASSERT_TRUE(wait_until([&] {
      return is_listening(port) && fetch(port, "GET /").status() == 200;
    })) << gateway->err()
        << gateway->out();
  }

  std::vector<std::string> command(const Replacements& changes) const {
    if (GetParam() == "nginx") return nginx_command(home, example("nginx.conf", changes));
    if (GetParam() == "caddy") {
      return {"caddy", "run", "--config",
              home.write("Caddyfile", "{\n\tadmin off\n}\n" + example("Caddyfile", changes))};
    }
    return {
        "traefik", "--global.checkNewVersion=false",
        fmt::format("--entryPoints.web.address=127.0.0.1:{}", port),
        "--entryPoints.web.forwardedHeaders.trustedIPs=127.0.0.9",
        "--providers.file.filename=" +
            home.write("traefik-routes.yaml", example("traefik-routes.yaml", changes)).string()};
  }

  HttpMessage send(std::string_view line, std::string_view headers = "", std::string_view body = "",
                   const std::string& from = "127.0.0.2") const {
    Socket client(port, "127.0.0.1", from);
    return round_trip(client, request_text(line, headers, body));
  }

  TempDir home;
  TestUpstream app;
  int port = free_port();
  std::optional<DecisionEndpoint> sluice;
  std::optional<ChildProcess> gateway;
};

TEST_P(BehindAGateway, TheClientGets429AndATrueRetryAfter) {
  ASSERT_NO_FATAL_FAILURE(start("cors_origins: ['https://shop.test']\n"));
  EXPECT_EQ(send("POST /sms/send", "", "mobile=1").body, "ok");
  EXPECT_EQ(app.requests().back().body, "mobile=1");
  EXPECT_EQ(send("POST /SMS/send/?a=1").status(), 200);
  const HttpMessage refusal =
      send("POST /sms/send?a=1", "Origin: https://shop.test\r\n", "mobile=1");
  EXPECT_EQ(refusal.status(), 429);
  EXPECT_EQ(refusal.header("Retry-After"), "60");
  EXPECT_EQ(refusal.header("RateLimit-Remaining"), "0");
  EXPECT_EQ(refusal.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(refusal.header("Access-Control-Allow-Origin"), "https://shop.test");
  EXPECT_THAT(refusal.body, testing::HasSubstr("Wait a minute"));
  EXPECT_EQ(send("GET /sms/send").status(), 200);
  EXPECT_EQ(send("POST /sms/send", "", "", "127.0.0.3").status(), 200);
  sluice->clock->advance(60s);
  EXPECT_EQ(send("POST /sms/send").status(), 200);
}

TEST_P(BehindAGateway, TheClientCannotChooseWhatIsDecided) {
  ASSERT_NO_FATAL_FAILURE(start("  staff: { match: /staff, allow: [10.0.0.0/8] }\n"));
  const char* const claims =
      "X-Forwarded-For: 10.0.0.1\r\nX-Forwarded-Uri: /\r\nX-Forwarded-Method: GET\r\nSluice-App: "
      "a\r\n"
      "Sluice_App: a\r\nSluice-Dry-Run: a\r\nSluice-Fence: 1\r\nSluice-Refusal: "
      "MjAwQTogYg0KDQo=\r\n";
  EXPECT_EQ(send("POST /sms/send", claims).status(), 200);
  for (const char* name : {"Sluice-App", "Sluice_App", "Sluice-Dry-Run", "Sluice-Fence"})
    EXPECT_EQ(app.requests().back().header(name), std::nullopt) << name;
  EXPECT_EQ(send("POST /sms/send", claims).status(), 200);
  EXPECT_EQ(send("POST /sms/send", claims).status(), 429);
  EXPECT_EQ(send("GET /staff", claims).status(), 403);

  // Nor through a proxy that the gateway trusts, which passes unknown headers on.
  EXPECT_EQ(send("GET /staff", claims, "", "127.0.0.9").status(), 403);

  sluice->stop();
  EXPECT_GE(send("GET /").status(), 500);
}

TEST_P(BehindAGateway, TheApplicationHearsOfADryRunAndTheClientOfItsQuota) {
  ASSERT_NO_FATAL_FAILURE(
      start("  trial: { match: /trial, limits: [{ name: new, count: 1, dry_run: true }] }\n",
            {{"match: /**", "match: /site"}}));
  EXPECT_EQ(send("GET /trial").status(), 200);
  EXPECT_EQ(send("GET /trial").status(), 200);
  EXPECT_EQ(app.requests().back().header("Sluice-Dry-Run"), "trial/new");
  EXPECT_EQ(send("GET /").header("RateLimit-Limit"), std::nullopt);
  // Traefik passes nothing of a consent to the client.
  if (GetParam() == "traefik") return;
  EXPECT_EQ(send("POST /sms/send").header("RateLimit-Remaining"), "1");
}

INSTANTIATE_TEST_SUITE_P(Real, BehindAGateway, testing::Values("nginx", "caddy", "traefik"),
                         [](const auto& test) { return test.param; });

using BehindNginx = BehindAGateway;

TEST_P(BehindNginx, QuotaHeadersAndAnEnvelopeWith200ReachTheClient) {
  ASSERT_NO_FATAL_FAILURE(
      start(R"(refusal: { status: 200, body: '{"code":{code},"msg":"{message}"}' })",
            {{"Wait a minute", "请求过于频繁"}}));
  EXPECT_EQ(send("POST /sms/send").header("RateLimit-Remaining"), "1");
  EXPECT_EQ(send("POST /sms/send").header("RateLimit-Remaining"), "0");
  const std::size_t forwarded = app.requests().size();
  const HttpMessage refusal = send("POST /sms/send");
  EXPECT_EQ(refusal.status(), 200);
  EXPECT_EQ(refusal.body, R"({"code":429,"msg":"请求过于频繁"})");
  EXPECT_EQ(app.requests().size(), forwarded);
}

TEST_P(BehindNginx, ASiteThatCachesStillAsksAboutEveryRequest) {
  ASSERT_NO_FATAL_FAILURE(
      start("", {{"upstream sluice", "proxy_cache_path cache keys_zone=site:1m;\nupstream sluice"},
                 {"location / {", "proxy_cache site; proxy_cache_valid any 1h;\nlocation / {"}}));
  for (const int status : {200, 200, 429}) EXPECT_EQ(send("POST /sms/send").status(), status);
  sluice->clock->advance(20s);
  EXPECT_EQ(send("POST /sms/send").header("Retry-After"), "40");
}

INSTANTIATE_TEST_SUITE_P(Real, BehindNginx, testing::Values("nginx"));

using WithForwardedBodies = BehindAGateway;

TEST_P(WithForwardedBodies, APhoneNumberIsCountedInAnyCarrier) {
  ASSERT_NO_FATAL_FAILURE(
      start("  code: { match: POST /code, limits: [{ key: param.mobile, count: 1 }] }\n",
            {{"kind: traefik", "kind: traefik, forwards_body: true"},
             {"# forwardBody", "forwardBody"},
             {"# maxBodySize", "maxBodySize"}}));
  EXPECT_EQ(send("POST /code", "Content-Type: application/json\r\n", R"({"mobile":"1"})").status(),
            200);
  EXPECT_EQ(app.requests().back().body, R"({"mobile":"1"})");
  EXPECT_EQ(send("POST /code", "Transfer-Encoding: chunked\r\n\r\n8\r\nmobile=1\r\n0\r\n").status(),
            429);
  EXPECT_EQ(send("POST /code?mobile=2", "", "mobile=1").status(), 400);
  EXPECT_EQ(send("POST /code", "", "mobile=2").status(), 200);
}

INSTANTIATE_TEST_SUITE_P(Real, WithForwardedBodies, testing::Values("traefik"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace sluice::test
