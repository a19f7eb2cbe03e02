#include "gateway/endpoint.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sluice/error.hpp>

#include "support/http_client.hpp"

namespace sluice::test {
namespace {

using testing::HasSubstr;

std::string rules_for(const std::string& kind, const std::string& policy) {
  return "gateway: { listen: '127.0.0.1:0', kind: " + kind +
         " }\ntrusted_proxies: [127.0.0.1]\napps: { partner: { secrets: "
         "[0123456789abcdef0123456789abcdef] } }\npolicies:\n  one: { " +
         policy + " }\n";
}

std::string mistake_in(const std::string& rules) {
  try {
    (void)parse_rules(rules);
    return "none";
  } catch (const ConfigError& error) {
    return error.what();
  }
}

constexpr const char* once_by_ip = "limits: [{ key: ip, count: 1 }]";
constexpr const char* once_by_mobile =
    "match: POST /sms, limits: [{ key: param.mobile, count: 1 }]";

TEST(GatewayRules, APolicyThatNeedsTheBodyIsRefusedWithTheReason) {
  for (const char* policy :
       {once_by_mobile, "match: /a, limits: [{ key: ip + request }]",
        "match: /a, deny: [param.mobile=1]", "match: /a, signature: { scheme: rfc9421 }"}) {
    EXPECT_THAT(mistake_in(rules_for("nginx", policy)),
                testing::ContainsRegex("^rules:5: .*body, which nginx does not show"));
    EXPECT_THAT(mistake_in(rules_for("traefik", policy)), HasSubstr("set forwards_body: true"));
    EXPECT_EQ(mistake_in(rules_for("traefik, forwards_body: true", policy)), "none");
  }
  EXPECT_THAT(mistake_in(rules_for("caddy, forwards_body: true", once_by_mobile)),
              HasSubstr("caddy cannot send the body"));
}

TEST(GatewayRules, APolicyThatNeedsTheOutcomeOrTheUpstreamIsRefusedWithTheReason) {
  const auto mistake = [](const std::string& fields) {
    return mistake_in(rules_for("envoy, forwards_body: true", "match: /a, " + fields));
  };
  for (const char* fields :
       {"failure: { status: [401] }, limits: [{ counts: failures }]",
        "idempotent: { key: request }", "lock: { name: a }", "concurrency: { max: 1 }",
        "signature: { scheme: github, app: partner }"}) {
    EXPECT_THAT(mistake(fields), HasSubstr("how the request ended")) << fields;
  }
  EXPECT_THAT(mistake("fallback: { reply: { status: 200 } }"), HasSubstr("forward the request"));
  EXPECT_THAT(mistake("upstream: 'http://app'"), HasSubstr("forward the request"));
  EXPECT_THAT(mistake("refusal: { status: 200, body: '{}' }"), HasSubstr("admit every refused"));
}

TEST(GatewayRules, NeedATrustedProxyAndAPortOfTheirOwn) {
  EXPECT_THAT(mistake_in("gateway: { listen: '127.0.0.1:1', kind: nginx }"),
              HasSubstr("trusted_proxies: [127.0.0.1]"));
  EXPECT_THAT(mistake_in("gateway: { listen: '127.0.0.1:1' }"), HasSubstr("has no kind"));
  EXPECT_THAT(mistake_in("listen: 0.0.0.0:1\ngateway: { listen: '127.0.0.1:1', kind: nginx }"),
              HasSubstr("is the address of listen too"));
}

TEST(TheDecisionEndpoint, AdmitsNothingForAStrangerOrAnUnclearQuestion) {
  const DecisionEndpoint sluice(rules_for("caddy", std::string("match: /a, ") + once_by_ip));
  const std::string asks = "X-Forwarded-Method: GET\r\nX-Forwarded-Uri: /a\r\n";
  Socket stranger(sluice.port(), "127.0.0.1", "127.0.0.2");
  EXPECT_EQ(round_trip(stranger, request_text("GET /", asks)).status(), 500);
  EXPECT_THAT(sluice.log(), HasSubstr("must be in trusted_proxies"));
  EXPECT_EQ(fetch(sluice.port(), "GET /a").status(), 500);
  EXPECT_EQ(fetch(sluice.port(), "GET /", asks + "X-Forwarded-Uri: /b\r\n").status(), 500);
  EXPECT_EQ(fetch(sluice.port(), "GET /", asks).status(), 200);
  EXPECT_EQ(fetch(sluice.port(), "GET /", asks).status(), 429);
}

TEST(TheDecisionEndpoint, CountsAFormThatMayNameTheGuardedMethod) {
  const DecisionEndpoint sluice(rules_for("envoy", std::string("match: DELETE /a, ") + once_by_ip));
  const auto post = [&](const std::string& type) {
    return fetch(sluice.port(), "POST /a", "Content-Length: 0\r\nContent-Type: " + type + "\r\n")
        .status();
  };
  EXPECT_EQ(fetch(sluice.port(), "DELETE /a").status(), 200);
  EXPECT_EQ(post("application/json"), 200);
  EXPECT_EQ(post("application/x-www-form-urlencoded"), 429);
}

TEST(TheDecisionEndpoint, CountsAPreflightOnlyIfItCouldReachAHandlerWithArguments) {
  const DecisionEndpoint sluice(rules_for("envoy", std::string("match: /a, ") + once_by_ip));
  const std::string preflight = "Origin: http://a.test\r\nAccess-Control-Request-Method: POST\r\n";
  EXPECT_EQ(fetch(sluice.port(), "GET /a").status(), 200);
  EXPECT_EQ(fetch(sluice.port(), "OPTIONS /a", preflight).status(), 200);
  EXPECT_EQ(fetch(sluice.port(), "OPTIONS /a?mobile=1", preflight).status(), 429);
}

TEST(TheDecisionEndpoint, ReadsEnvoysBodyUnlessItIsCutShort) {
  const DecisionEndpoint sluice(rules_for("envoy, forwards_body: true", once_by_mobile));
  const auto send = [&](const char* target, const std::string& partial, const char* body) {
    return fetch(sluice.port(), target, "x-envoy-auth-partial-body: " + partial + "\r\n", body);
  };
  EXPECT_EQ(send("POST /sms", "false", R"({"mobile":"1"})").header("RateLimit-Remaining"), "0");
  EXPECT_EQ(send("POST /sms", "false", R"({"mobile":"1"})").header("Retry-After"), "60");
  EXPECT_EQ(send("POST /sms", "true", "mobile=2").status(), 413);
  EXPECT_EQ(send("POST /upload", "true", "mobile=2").status(), 200);
}

}  // namespace
}  // namespace sluice::test
