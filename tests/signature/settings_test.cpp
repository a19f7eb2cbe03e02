#include <gmock/gmock.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

#include "signature/requests.hpp"

namespace sluice::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string mistake_in(const std::string& yaml) {
  try {
    (void)parse_rules(yaml);
  } catch (const ConfigError& error) {
    return error.what();
  }
  return "";
}

std::string rules_with(const std::string& signature) {
  return "apps: { a: { secrets: hunter2! } }\npolicies:\n  p:\n    match: /x\n    signature: " +
         signature;
}

TEST(SignatureSettings, AreReadFromARuleFile) {
  const Rules rules = parse_rules(R"(
store: { redis: "redis://127.0.0.1:1" }
apps:
  a: { secrets: [new, old] }
  1001: { secrets: only }
policies:
  params:
    signature:
      scheme: sha256_params
      max_age: 2m
      message: 签名不正确
      headers: { app: X-Key, sign: X-Sign }
      allow_unsigned: true
      stored_secrets: true
  hook: { signature: { scheme: stripe, app: a, keep: 7d } }
  api: { signature: { scheme: rfc9421, origin: "https://example.com" } }
  short: { signature: rfc9421 }
)");
  EXPECT_THAT(rules.apps->at("a").secrets, ElementsAre("new", "old"));
  EXPECT_THAT(rules.apps->at("1001").secrets, ElementsAre("only"));
  const Signature& params = *rules.policies.at("params").signature;
  EXPECT_EQ(params.max_age, 2min);
  EXPECT_EQ(params.message, "签名不正确");
  EXPECT_EQ(params.headers, (SignatureHeaders{.app = "X-Key", .sign = "X-Sign"}));
  EXPECT_TRUE(params.allow_unsigned && params.stored_secrets);
  EXPECT_EQ(rules.policies.at("hook").signature->keep, 168h);
  EXPECT_EQ(rules.policies.at("api").signature->origin, "https://example.com");
  EXPECT_EQ(rules.policies.at("short").signature->scheme, Scheme::rfc9421);
}

TEST(SignatureSettings, AMistakeInASignatureNamesItsFieldAndNoSecret) {
  for (const auto& [signature, field] :
       {std::pair("{ max_age: 1m }", "scheme: is required"),
        {"{ scheme: hmac }", "scheme: "},
        {"{ scheme: github }", "app: is required"},
        {"{ scheme: rfc9421, app: b }", "app: is not one of the apps"},
        {"{ scheme: standard_webhooks, app: a }", "app: apps.a.secrets[0] is not \"whsec_\""},
        {"{ scheme: github, app: a, max_age: 1m }", "max_age: has no effect"},
        {"{ scheme: rfc9421, max_age: 0s }", "max_age: "},
        {"{ scheme: rfc9421, keep: 1d }", "keep: has no effect"},
        {"{ scheme: rfc9421, stored_secrets: true }", "stored_secrets: has no effect"},
        {"{ scheme: rfc9421, allow_unsigned: true }", "allow_unsigned: has no effect"},
        {"{ scheme: rfc9421, origin: example.com }", "origin: "},
        {"{ scheme: rfc9421, origin: 'https://example.com/api' }", "origin: "},
        {"{ scheme: sha256_params, headers: { sign: 'a b' } }", "headers.sign: "},
        {"{ scheme: sha256_params, headers: { sign: Nonce } }", "headers.sign: "}}) {
    const std::string mistake = mistake_in(rules_with(signature));
    EXPECT_THAT(mistake, HasSubstr(std::string("rules:5: policies.p.signature.") + field));
    EXPECT_THAT(mistake, Not(HasSubstr("hunter2")));
  }
  EXPECT_THAT(mistake_in("policies: { p: { signature: rfc9421 } }"), HasSubstr("has no app"));
}

TEST(SignatureSettings, AMistakeInAnAppNamesItsLineAndNoSecret) {
  for (const char* app : {"a: {}", "a: { secrets: [] }", "a: { secrets: [''] }", "a: hunter2",
                          "a: { secret: hunter2 }", "a: { secrets: ['base64:hunter2!'] }",
                          "a: { secrets: [1, 2, 3, 4, 5, 6, 7, 8, 9] }", "'a ': { secrets: x }"}) {
    const std::string mistake = mistake_in(std::string("apps:\n  b: { secrets: x }\n  ") + app);
    EXPECT_THAT(mistake, HasSubstr("rules:3: apps.a")) << app;
    EXPECT_THAT(mistake, Not(HasSubstr("hunter2")));
  }
}

TEST(SignatureSettings, ASecretInBase64IsItsBytes) {
  const Signature signature{.scheme = Scheme::github, .app = "a"};
  const Verifier verifier(signature, {{"a", {{"base64:AP8A\n/w=="}}}});
  const Signer signer(signature, std::string_view("\0\xff\0\xff", 4));
  EXPECT_EQ(Request().signed_by(signer).verdict(verifier).kind, Kind::valid);
}

TEST(SignatureSettings, ASignerNeedsASchemeAnAppAndASecret) {
  EXPECT_THROW(Signer({.app = "a"}, "secret"), ConfigError);
  EXPECT_THROW(Signer({.scheme = Scheme::rfc9421}, "secret"), ConfigError);
  EXPECT_THROW(Signer({.scheme = Scheme::rfc9421, .app = "a"}, ""), ConfigError);
}

}  // namespace
}  // namespace sluice::test
