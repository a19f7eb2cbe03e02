#include <string>
#include <string_view>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

namespace sluice {
namespace {

using testing::HasSubstr;
using testing::Not;

ConfigError error_of(const std::string& yaml, const RulesContext& context = {}) {
  try {
    (void)parse_rules(yaml, "rules.yaml", context);
  } catch (const ConfigError& error) {
    return error;
  }
  return {"", "accepted"};
}

void expect_mistake(const std::string& yaml, int line, const char* remedy,
                    const RulesContext& context = {}) {
  const ConfigError error = error_of(yaml, context);
  EXPECT_EQ(error.where(), fmt::format("rules.yaml:{}", line)) << yaml.substr(0, 300) << "\n"
                                                               << error.what();
  EXPECT_THAT(error.problem(), HasSubstr(remedy)) << yaml.substr(0, 300);
}

/// A file whose line 4 is the policy's `match`.
std::string matching(std::string_view match) {
  return fmt::format("# Rules\npolicies:\n  sms:\n    match: {}\n    limits: []\n", match);
}

/// A file whose line 6 begins the second limit.
std::string limited(std::string_view limit) {
  return fmt::format(
      "policies:\n  sms:\n    match: POST /sms\n    limits:\n      - {{ key: global, name: all "
      "}}\n      - {}\n",
      limit);
}

/// A file whose line 2 is `setting`.
std::string with(std::string_view setting) {
  return fmt::format("# Rules\n{}\npolicies: {{}}\n", setting);
}

TEST(Mistakes, UnknownFieldsGetTheNearestName) {
  expect_mistake(limited("{ cuont: 5 }"), 6, "did you mean 'count'?");
  expect_mistake(limited("key: ip\n        Per: 1m"), 7, "did you mean 'per'?");
  expect_mistake(with("trustedProxies: []"), 2, "did you mean 'trusted_proxies'?");
  expect_mistake(with("limits: []"), 2,
                 "check its indentation, or use one of listen, tls, upstream");
  expect_mistake(limited("{ algorithm: token-bucket }"), 6, "did you mean 'token_bucket'?");
  expect_mistake(limited("{ on_missing: ignore }"), 6, "use one of per_address, shared");
  expect_mistake(with("refusal: { codes: { limit: 1 } }"), 2, "did you mean 'limited'?");
  expect_mistake(with("store: redis"), 2, "write memory");
}

TEST(Mistakes, RepeatedNamesCiteBothLines) {
  expect_mistake(limited("count: 1\n        count: 2"), 7, "'count' is repeated from line 6");
  expect_mistake("policies:\n  a: {}\n  b: {}\n  a: {}\n", 4, "'a' is repeated from line 2");
}

TEST(Mistakes, QuantitiesNeedTheirForm) {
  expect_mistake(limited("{ per: 60 }"), 6, "add ms, s, m, h or d, as in 60s");
  for (const char* per : {"1M", "1 minute", "-1s", "1m30", "s", "PT1M"}) {
    expect_mistake(limited(fmt::format("per: {}", per)), 6, "one of ms, s, m, h or d");
  }
  expect_mistake(limited("{ per: 99999999999999999999999999999999999999999d }"), 6, "shorter");
  for (const char* count : {"1.5", "ten", "1e3", "0x10", "1,000", "10/s", "true"}) {
    expect_mistake(limited(fmt::format("count: {}", count)), 6, "write plain digits");
  }
  expect_mistake(limited("{ count: 18446744073709551617 }"), 6, "smaller");
  expect_mistake(with("max_body: 1m"), 2, "such as 1MiB");
  expect_mistake(with("max_body: 1.5"), 2, "such as 1MiB");
  expect_mistake(with("store: { max_keys: -1 }"), 2, "positive");
}

TEST(Mistakes, WrongTypesAndEmptyValuesSayWhatIsWanted) {
  expect_mistake(limited("count:\n        per: 1m"), 6, "count: has no value; give a whole number");
  expect_mistake(limited("{ key: [ip, user] }"), 6, "is a list; give text");
  expect_mistake(limited("{ key: '' }"), 6, "has no value");
  expect_mistake(limited(""), 4, "limits[1]: has no value");
  expect_mistake(with("trusted_proxies:"), 2, "give a list");
  expect_mistake(with("refusal:\n  body: {\"code\": 1}"), 3, "in quotes");
  expect_mistake(with("user: {}"), 2, "one of jwt, lookup or header");
  expect_mistake("policies:\n  a:\n    limits:\n      count: 1\n", 3, "'- ' before each item");
  expect_mistake("policies:\n  - a: {}\n", 1, "under its name");
  expect_mistake("policies:\n  a:\n  b: {}\n", 2, "policies.a: has no value");
  expect_mistake("- listen\n", 1, "the file is a list");
  expect_mistake("# Nothing\n", 1, "the file is empty");
  expect_mistake("", 1, "the file is empty");
}

TEST(Mistakes, YamlTrapsAreExplained) {
  expect_mistake(matching("[GET /users/{id}, GET /me]"), 4, "put the pattern in quotes");
  expect_mistake(with("cors_origins: [*]"), 2, "as in \"*\"");
  expect_mistake(with("cors_origins: *.example.com"), 2, "put the value in quotes");
  expect_mistake(with("listen: [::1]:8080"), 2, "as in \"[::1]:8080\"");
  expect_mistake(limited("{ count:5 }"), 6, "a colon and a space");
  expect_mistake(limited("{ message: Slow down, please }"), 6, "quote a value that holds a comma");
  expect_mistake(limited("{ count: 1,000 }"), 6, "holds a comma");
  expect_mistake(limited("message: Error: too many"), 6, "quote a value that holds ': '");
  expect_mistake(limited("message: \"C:\\dir\""), 6, "use single quotes");
  expect_mistake(limited("message: !important"), 6, "put the value in quotes");
  expect_mistake(limited("{ count: 5"), 7, "add the }");
  expect_mistake("policies:\n  a:\n\tmatch: /a\n", 3, "use spaces");
  expect_mistake("policies:\n  a:\n  \tmatch: /a\n", 3, "use spaces");
  expect_mistake("policies:\n  a:\n    match: /a\n   limits: []\n", 4, "indentation");
}

TEST(Mistakes, AnUnclosedQuoteDoesNotSwallowThePoliciesBelowIt) {
  const std::string below = "\n  login:\n    match: POST /login\n";
  expect_mistake(limited("message: \"Slow down" + below), 6, "add the closing quote");
  expect_mistake(limited("message: 'Slow down" + below), 6, "add the closing quote");
  expect_mistake(limited("message: \"Slow down\n      - message: \"Wait\""), 6,
                 "add the closing quote");
}

TEST(Mistakes, LookalikeCharactersAreNamed) {
  expect_mistake(limited("{ count：5 }"), 6, "full-width colon");
  expect_mistake(limited("key: ip\n        count：5\n        per: 1m"), 7, "full-width colon");
  expect_mistake("listen：127.0.0.1:8080\npolicies: {}\n", 1, "full-width colon");
  expect_mistake(limited("{ count: 5，per: 1m }"), 6, "full-width comma");
  expect_mistake(matching("“POST /sms”"), 4, "use straight ones");
  expect_mistake("policies:\n\u3000a: {}\n", 2, "full-width space");
  expect_mistake("policies:\n\u00A0\u00A0a: {}\n", 2, "no-break space");
}

TEST(Mistakes, TextInALocalEncodingIsNamed) {
  expect_mistake(limited("message: \xC7\xEB\xC7\xF3\xB9\xFD\xD3\xDA"), 6, "save the file as UTF-8");
  // The second byte of this GBK character is a backslash.
  expect_mistake(limited("message: \"\xD5\x5C\xC7\xEB\""), 6, "save the file as UTF-8");
}

TEST(Mistakes, AFileIsOneDocument) {
  expect_mistake("policies: {}\n---\nlisten: 127.0.0.1:1\n", 3, "remove the ---");
  expect_mistake("  max_body: 1KiB\npolicies: {}\n", 2, "line this up");
  expect_mistake("max_body:\u00A01KiB # Small\npolicies: {}\n", 1, "no-break space");
  expect_mistake("```yaml\npolicies: {}\n```\n", 1, "remove the ``` lines");
  expect_mistake(",", 1, "stray text");
}

TEST(Mistakes, OversizedFilesAreRefused) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i,
                        i - 1);
  }
  expect_mistake(bomb, 7, "use fewer aliases");
  expect_mistake("policies: &all\n  a: *all\n", 2, "inside its own anchor");
  expect_mistake(with("store: " + std::string(10'000, '[')), 2, "nested over 32 deep");
  expect_mistake(std::string((4 << 20) + 1, '#'), 1, "over 4MiB");
  expect_mistake(limited("<<: 5"), 6, "<<: *defaults");
}

TEST(Mistakes, ManyBracketsAreRefusedOnlyIfTheyNest) {
  expect_mistake(std::string(4 << 20, '['), 1, "nested over 32 deep");
  const std::string brackets(2000, '[');
  EXPECT_NO_THROW((void)parse_rules(limited("message: '" + brackets + "'"), "rules.yaml"));
  EXPECT_NO_THROW((void)parse_rules("# " + brackets + "\n" + limited("count: 1"), "rules.yaml"));
}

TEST(Mistakes, BadArithmeticPointsAtItsField) {
  expect_mistake(limited("per: 1m\n        count: 0"), 7,
                 "limits[1].count: 0 is out of range; use a number from 1 to 4000000000");
  expect_mistake(limited("{ per: 0s }"), 6, "from 1ms to 3653d");
  expect_mistake(limited("count: 1\n        burst: 5"), 7, "set algorithm: token_bucket");
  expect_mistake(limited("{ algorithm: sliding_log, cells: 5 }"), 6,
                 "set algorithm: sliding_window");
  expect_mistake(limited("{ algorithm: token_bucket, count: 1, per: 1d, burst: 20000 }"), 6,
                 "lower burst");
}

TEST(Mistakes, TwoLimitsOfOneIdentityAreRefused) {
  expect_mistake(limited("{ key: ip + user, per: 60s }\n      - { key: user+ip, count: 5 }"), 7,
                 "as limits[1]; remove one of them, or give each a name");
  expect_mistake(limited("key: ip\n        name: all"), 7, "rename one");
}

TEST(Mistakes, KeysNeedWhatTheyRead) {
  expect_mistake(limited("count: 1\n        key: mobile"), 7, "write param.mobile");
  expect_mistake(limited("{ key: ip or user }"), 6, "write two limits");
  expect_mistake(limited("{ key: user }"), 6, "needs a user source");
  expect_mistake(limited("{ key: phone(param.mobile) }"), 6, "set phone_country");
  expect_mistake(limited("{ key: path.id }"), 6, "write {id} in every pattern");
  expect_mistake("policies:\n  a:\n    limits: [{ key: path.id }]\n", 3, "add a match");
  expect_mistake(limited("{ count: 1 }") + "listen: 127.0.0.1:8080\n", 6, "trusted_proxies: []");
}

TEST(Mistakes, PatternsThatWouldMatchNothingAreRefused) {
  expect_mistake(matching("PSOT /login"), 4, "such as GET or POST");
  expect_mistake(matching("GET,POST /login"), 4, "list one for each");
  expect_mistake(matching("POST login"), 4, "begin with /");
  expect_mistake(matching("POST /login, POST /token"), 4, "list several");
  expect_mistake(matching("http://example.com/login"), 4, "the path alone");
  expect_mistake(matching("/login?type=sms"), 4, "before the ?");
  expect_mistake(matching("/users/:id"), 4, "/users/{id}");
  expect_mistake(matching("/users/{id:\\d+}"), 4, "only a name");
  expect_mistake(matching("/api*"), 4, "whole segment");
  expect_mistake(matching("/**/login"), 4, "must come last");
  expect_mistake(matching("/{id}/{id}"), 4, "rename one");
  expect_mistake(matching("/a/../b"), 4, "the plain path");
  expect_mistake(matching("\n      - /a\n      - b"), 6, "match[1]");
}

TEST(Mistakes, NamesAreShortAndPrintable) {
  expect_mistake("policies:\n  a: {}\n  " + std::string(65, 'n') + ": {}\n", 3, "64 or fewer");
  expect_mistake("policies:\n  a: {}\n  '': {}\n", 3, "the name is empty");
  expect_mistake("policies:\n  \"a\\nb\": {}\n", 2, "a\\x0Ab: the name holds a control character");
  expect_mistake("policies:\n  a: {}\n  a.limits:\n    limits:\n      - count: 0\n", 5, "count");
}

TEST(Mistakes, AddressesSayHowToWriteThem) {
  expect_mistake(with("listen: 8080"), 2, "such as 127.0.0.1:8080");
  expect_mistake(with("listen: localhost"), 2, "the port is missing");
  expect_mistake(with("listen: 127.0.0.1:65536"), 2, "up to 65535");
  expect_mistake(with("listen: 127.0.0.256:80"), 2, "not a valid IPv4");
  expect_mistake(with("listen: ::1:8080"), 2, "in brackets");
  expect_mistake(with("upstream: localhost:3000"), 2, "like http://127.0.0.1:3000");
  expect_mistake(with("upstream: ftp://example.com"), 2, "neither http nor https");
  expect_mistake(with("upstream: { url: 'http://app', ca_file: ca.pem }"), 2, "https://");
  expect_mistake(with("upstream: { url: 'https://app', server_name: 'app:1' }"), 2, "name alone");
  expect_mistake(with("upstream:\n  timeout: 1s\n  url: http://a/api"), 4,
                 "end the URL after the port");
  expect_mistake(with("upstream: { timeout: 1s }"), 2, "has no url");
  expect_mistake(with("upstream: http://localhost:8080\nlisten: 0.0.0.0:8080"), 2,
                 "the application's own port");
  expect_mistake(with("trusted_proxies:\n  - 10.0.0.0/8\n  - nginx"), 4, "trusted_proxies[1]");
  expect_mistake(with("cors_origins: [https://App.example.com:443/]"), 2,
                 "write https://app.example.com");
  expect_mistake(with("cors_origins: ['https://*.example.com']"), 2, "list each origin");
}

TEST(Mistakes, SettingsHaveRanges) {
  expect_mistake(with("store:\n  max_keys: 0"), 3, "at least 1");
  expect_mistake(with("max_body: 2GiB"), 2, "from 1B to 1GiB");
  expect_mistake(with("timeouts:\n  drain: 0s\n  idle: 0s"), 4, "from 1ms");
  expect_mistake(with("refusal: { status: 42900 }"), 2, "from 200 to 599");
  expect_mistake(with("refusal: { status: 204 }"), 2, "use 200 or 429");
  expect_mistake(with("phone_country: 0"), 2, "phone_country");
}

TEST(Mistakes, AProxyNeedsItsParts) {
  expect_mistake(with("upstream: http://app"), 2, "listen: 127.0.0.1:8080", {.serving = true});
  expect_mistake(with("listen: 127.0.0.1:8080"), 2, "upstream: http://", {.serving = true});
  expect_mistake("listen: 127.0.0.1:8080\npolicies:\n  a:\n    limits: []\n", 3,
                 "match: POST /login");
  expect_mistake(with("user: { header: X-User }\nlisten: 127.0.0.1:8080"), 2, "trusted_proxies");
}

TEST(Mistakes, SecretsNeedASource) {
  expect_mistake(with("user: { jwt: { secret: { env: SLUICE_UNSET } } }"), 2,
                 "SLUICE_UNSET is not set");
  expect_mistake(with("user: { jwt: { secret: { file: absent.key } } }"), 2,
                 "relative to the rule file");
  expect_mistake(with("user: { jwt: { secret: { env: A, file: b } } }"), 2, "either env or file");
  expect_mistake(with("user:\n  jwt:\n    secret: ${JWT_SECRET}"), 4, "write { env: NAME }");
}

TEST(Mistakes, NoErrorShowsASecret) {
  for (const char* setting :
       {"user: { jwt: hunter2 }", "user: { jwt: { secret:hunter2 } }",
        "user: { jwt: { secret：hunter2 } }", "user: { jwt: { secret: abc,hunter2 } }",
        "user: { jwt: { secret: { hunter2 } } }", "user: { jwt: { secret: { env: hunter2 } } }",
        "user: { jwt: { secret: [hunter2] } }", "user: { jwt: { secret: *hunter2 } }",
        "user: { jwt: { secret: !hunter2 } }", "user: { jwt: { secrte: hunter2 } }",
        "user: { jwt: { public_key: hunter2 } }", "upstream: http://ann:hunter2@app"}) {
    const ConfigError error = error_of(with(setting));
    EXPECT_EQ(error.where(), "rules.yaml:2") << setting;
    EXPECT_THAT(error.what(), Not(HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace sluice
