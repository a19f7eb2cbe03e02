#include <cstdlib>
#include <string>
#include <string_view>

#include <gmock/gmock.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

#include "support/temp_dir.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view secret = "0123456789abcdef0123456789abcdef";

Limit limit_of(const std::string& fields) {
  return parse_rules("policies: { a: { limits: [{ " + fields + " }] } }")
      .policies.at("a")
      .limits.at(0);
}

TEST(RuleFile, FillsEverySetting) {
  const Rules rules = parse_rules(R"(
listen: "[::1]:8080"
upstream: { url: http://app:3000, timeout: 5s }
trusted_proxies: [127.0.0.1, ::1, 10.0.0.0/8]
client_ip_header: X-Real-IP
phone_country: +86
max_body: 64KiB
store: { max_keys: 1_000 }
refusal: { status: 200, body: '{"code":{code}}', codes: { limited: 42900, too_large: 7 } }
quota_headers: x_ratelimit
cors_origins: [https://app.example.com, "http://localhost:5173"]
timeouts: { header: 1s, body: 2s, idle: 3s, drain: 4s }
)");
  EXPECT_EQ(rules.listen, "[::1]:8080");
  EXPECT_EQ(rules.upstream->url, "http://app:3000");
  EXPECT_EQ(rules.upstream->timeout, 5s);
  EXPECT_THAT(*rules.trusted_proxies, ElementsAre("127.0.0.1", "::1", "10.0.0.0/8"));
  EXPECT_EQ(rules.client_ip_header, "X-Real-IP");
  EXPECT_EQ(rules.phone_country, 86);
  EXPECT_EQ(rules.max_body, 65536);
  EXPECT_EQ(rules.store->max_keys, 1000);
  EXPECT_EQ(rules.refusal->status, 200);
  EXPECT_EQ(rules.refusal->body, R"({"code":{code}})");
  EXPECT_EQ(rules.refusal->codes.at(Reason::limited), "42900");
  EXPECT_EQ(rules.refusal->codes.at(Reason::too_large), "7");
  EXPECT_EQ(rules.quota_headers, QuotaHeaders::x_ratelimit);
  EXPECT_THAT(rules.cors_origins, ElementsAre("https://app.example.com", "http://localhost:5173"));
  const Timeouts& timeouts = rules.timeouts;
  EXPECT_THAT((std::vector{timeouts.header, timeouts.body, timeouts.idle, timeouts.drain}),
              ElementsAre(1s, 2s, 3s, 4s));
}

TEST(RuleFile, FillsEveryFieldOfAPolicy) {
  const Policy policy = parse_rules(R"(
policies:
  短信验证码:
    match: [POST /sms, "GET /sms/{id}"]
    upstream: http://sms
    refusal: { status: 503 }
    limits:
      - { key: param.mobile, count: 2, per: 1h, algorithm: token_bucket, burst: 3, name: 每小时,
          message: 请求过于频繁，请稍后再试, on_missing: reject }
      - { cells: 10 }
)")
                            .policies.at("短信验证码");
  EXPECT_THAT(policy.match, ElementsAre("POST /sms", "GET /sms/{id}"));
  EXPECT_EQ(policy.upstream->url, "http://sms");
  EXPECT_EQ(policy.refusal->status, 503);
  const Limit& limit = policy.limits.at(0);
  EXPECT_EQ(limit.key, "param.mobile");
  EXPECT_EQ(limit.count, 2);
  EXPECT_EQ(limit.per, 1h);
  EXPECT_EQ(limit.algorithm, Algorithm::token_bucket);
  EXPECT_EQ(limit.burst, 3);
  EXPECT_EQ(limit.name, "每小时");
  EXPECT_EQ(limit.message, "请求过于频繁，请稍后再试");
  EXPECT_EQ(limit.on_missing, OnMissing::reject);
  EXPECT_EQ(policy.limits.at(1).cells, 10);
}

TEST(RuleFile, FillsEveryUserSource) {
  const JwtSource jwt =
      *parse_rules(
           "user: { jwt: { claim: uid, header: X-Token, issuer: me, audience: you, secret: " +
           std::string(secret) + " } }")
           .user->jwt;
  EXPECT_THAT((std::vector{jwt.secret, jwt.claim, jwt.header, jwt.issuer, jwt.audience}),
              ElementsAre(secret, "uid", "X-Token", "me", "you"));

  const LookupSource lookup = *parse_rules(
                                   "user: { lookup: { url: http://app/me, json: data.id, cache: "
                                   "5s, cookie: SID, timeout: 2s } }")
                                   .user->lookup;
  EXPECT_THAT((std::vector{lookup.url, lookup.json, lookup.cookie}),
              ElementsAre("http://app/me", "data.id", "SID"));
  EXPECT_EQ(lookup.cache, 5s);
  EXPECT_EQ(lookup.timeout, 2s);

  EXPECT_EQ(parse_rules("user: { header: X-User }").user->header, "X-User");
}

TEST(RuleFile, WhatIsLeftOutKeepsItsDefault) {
  const Limit limit = limit_of("");
  EXPECT_EQ(limit.key, "ip");
  EXPECT_EQ(limit.count, 100);
  EXPECT_EQ(limit.per, 1min);
  EXPECT_EQ(limit.algorithm, Algorithm::sliding_window);
  EXPECT_EQ(parse_rules("store: memory").store, StoreOptions());
  EXPECT_FALSE(parse_rules("store: memory").trusted_proxies);
  EXPECT_THAT(*parse_rules("trusted_proxies: []").trusted_proxies, ElementsAre());
}

TEST(RuleFile, QuantitiesAreExact) {
  EXPECT_EQ(limit_of("per: 250ms").per, 250ms);
  EXPECT_EQ(limit_of("per: 1.1s").per, 1100ms);
  EXPECT_EQ(limit_of("per: 1h30m").per, 90min);
  EXPECT_EQ(limit_of("per: 365 d").per, 365 * 24h);
  EXPECT_EQ(limit_of("count: '010'").count, 10);
  EXPECT_EQ(parse_rules("max_body: 1.5MiB").max_body, 3 << 19);
  EXPECT_EQ(parse_rules("max_body: 2 MB").max_body, 2'000'000);
  EXPECT_EQ(parse_rules("max_body: 100").max_body, 100);
}

TEST(RuleFile, AnchorsAndMergeKeysShareLimits) {
  const Rules rules = parse_rules(R"(
policies:
  a: { limits: [&strict { count: 5, per: 1h }, &bucket { algorithm: token_bucket, count: 9 }] }
  b: { limits: [*strict, { count: 7, <<: [*bucket, *strict] }] }
)");
  const std::vector<Limit>& limits = rules.policies.at("b").limits;
  EXPECT_EQ(limits.at(0).count, 5);
  EXPECT_EQ(limits.at(1).count, 7);
  EXPECT_EQ(limits.at(1).per, 1h);
  EXPECT_EQ(limits.at(1).algorithm, Algorithm::token_bucket);
}

TEST(RuleFile, ReadsTheSameHoweverItIsSaved) {
  const auto bytes = []<class Char>(const Char* text) {
    return std::string(reinterpret_cast<const char*>(text),
                       std::char_traits<Char>::length(text) * sizeof(Char));
  };
  for (const std::string& yaml : {
           bytes("\uFEFFpolicies:\r\n  a:\r\n    match: '/登录'\r\n"),
           bytes("policies:\r  a:\r    match: /登录\r"),
           bytes(u"\uFEFFpolicies:\r\n  a:\r\n    match: '/登录'\r\n"),
           bytes(U"\uFEFFpolicies:\n  a:\n    match: \"/登录\"\n"),
           bytes("---\npolicies:\n  a:\n    match: /登录 \t# \xD7\xA2\xCA\xCD\n---\n"),
           bytes(R"({"policies": {"a": {"match": ["/\u767b\u5f55"]}}})"),
       }) {
    EXPECT_THAT(parse_rules(yaml).policies.at("a").match, ElementsAre("/登录"));
  }
}

TEST(RuleFile, SecretsComeFromTheEnvironmentOrFromBesideTheFile) {
  const test::TempDir directory;
  directory.write("jwt.key", std::string(secret) + "\r\n");
  const auto file = directory.write("rules.yaml", "user: { jwt: { secret: { file: jwt.key } } }");
  EXPECT_EQ(read_rules(file).user->jwt->secret, secret);

  // NOLINTNEXTLINE(concurrency-mt-unsafe): this program has one thread.
  setenv("SLUICE_TEST_SECRET", std::string(secret).c_str(), 1);
  EXPECT_EQ(parse_rules("user: { jwt: { secret: { env: SLUICE_TEST_SECRET } } }").user->jwt->secret,
            secret);
}

TEST(RuleFile, AProgramMaySupplyTheUserAndItsOwnFields) {
  const std::string yaml = "policies: { a: { limits: [{ key: user + tenant }] } }";
  EXPECT_NO_THROW(
      (void)parse_rules(yaml, "rules", {.fields = {"tenant"}, .program_supplies_user = true}));
  EXPECT_THROW((void)parse_rules(yaml, "rules", {.fields = {"tenant"}}), ConfigError);
  EXPECT_THROW((void)parse_rules(yaml, "rules", {.program_supplies_user = true}), ConfigError);
}

TEST(RuleFile, AFileThatCannotBeReadIsNamed) {
  const test::TempDir directory;
  EXPECT_THAT([&] { (void)read_rules(directory.path() / "absent.yaml"); },
              ThrowsMessage<ConfigError>(
                  HasSubstr("absent.yaml: cannot read the rule file (No such file")));
  EXPECT_THAT([&] { (void)read_rules(directory.path()); },
              ThrowsMessage<ConfigError>(HasSubstr("Is a directory")));
}

TEST(RuleFile, ReadsJsonsPairsOfSurrogatesOnlyBetweenDoubleQuotes) {
  EXPECT_EQ(limit_of(R"(message: "a\ud83d\ude00\uD83D\uDE01\"\udbff\udfff")").message,
            "a😀😁\"\U0010FFFF");
  EXPECT_EQ(limit_of(R"(name: &n !!str "\ud83d\ude00", message: *n)").message, "😀");
  const Limit literal = limit_of(R"(name: a"\ud83d\ude00", message: '"\ud83d\uDE00"')");
  EXPECT_EQ(literal.name, R"(a"\ud83d\ude00")");
  EXPECT_EQ(literal.message, R"("\ud83d\uDE00")");
  EXPECT_EQ(limit_of(R"(name: "\ud83d\ude00", message: "\\ud83d\\ude00")").message,
            R"(\ud83d\ude00)");
  for (const char* lone :
       {R"(\ud83d)", R"(\ude00\ud83d)", R"(\\ud83d\ude00)", R"(\ud83d\ude00\ud83d)"}) {
    EXPECT_THAT([&] { limit_of("message: \"" + std::string(lone) + '"'); },
                ThrowsMessage<ConfigError>(HasSubstr("names no character")));
  }
  EXPECT_THAT([] { limit_of("message: \"\\ud83d\\ude00\",\ncount: 1, count: 2"); },
              ThrowsMessage<ConfigError>(HasSubstr("rules:2: 'count' is repeated")));
}

TEST(RuleFile, IsReadAlikeInUtf16) {
  const auto wide = [](std::string_view ascii) {
    std::string bytes = "\xFF\xFE";
    for (const char c : ascii) bytes += {c, '\0'};
    return bytes;
  };
  EXPECT_TRUE(parse_rules(wide("max_body: 1KiB\rpolicies: {\"\\ud83d\\ude00\": {}}"))
                  .policies.contains("😀"));
  EXPECT_THAT([&] { (void)parse_rules(wide("{\n  // mine\n  \"policies\": {}\n}")); },
              ThrowsMessage<ConfigError>(HasSubstr("rules:2: // begins no comment")));
}

}  // namespace
}  // namespace sluice
