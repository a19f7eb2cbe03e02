#include <algorithm>

#include <fmt/core.h>

#include "redis/servers.hpp"
#include "support/certificate.hpp"
#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

constexpr const char* envoy_rules = R"(
policies:
  edge: { deny: [192.0.2.1], limits: [{ key: ip, count: 10, per: 1m, message: Slow down }] }
  fields: { limits: [{ key: user + header.X-Id + param.a + param.generic_key, count: 1, per: 7s }] }
  trial: { limits: [{ key: global, count: 1, name: new, dry_run: true }] }
  shared: { on_store_error: reject, limits: [{ key: global, count: 300, per: 1h }] }
  locking: { lock: {} }
)";

using Entries = std::vector<std::pair<std::string, std::string>>;

Json descriptor(const Entries& entries, Json more = Json::object()) {
  for (const auto& [key, value] : entries)
    more["entries"].push_back({{"key", key}, {"value", value}});
  return more;
}

/// A call as envoy_client.py takes it.
Json rls_call(const std::vector<Json>& descriptors, int hits = 0, Json more = Json::object()) {
  more["request"] = {{"domain", "edge"}, {"descriptors", descriptors}, {"hits_addend", hits}};
  return more;
}

Json ask_as_envoy(const TokenNode& node, const std::vector<Json>& calls, Json job = {}) {
  job["port"] = node.grpc_port();
  job["token"] = node_token;
  job["calls"] = calls;
  return Json::parse(output_of(
      {"/usr/bin/python3", SLUICE_SOURCE_DIR "/tests/tokens/envoy_client.py", job.dump()}));
}

/// Each answer's overall code, or its error.
std::vector<std::string> codes_of(const Json& answers) {
  std::vector<std::string> codes;
  for (const Json& answer : answers)
    codes.push_back(answer.value("overall_code", answer.value("error", "")));
  return codes;
}

const Json visitor = descriptor({{"remote_address", "203.0.113.7"}});

TEST(Envoy, GetsStatusesHeadersAndARefusal) {
  TokenNode node(envoy_rules);
  // What the JSON calls spend, Envoy sees.
  ASSERT_EQ(node.status("acquire", R"({"policy":"edge","ip":"203.0.113.7"})"), 200);
  node.clock->advance(20s);
  const Json trial = rls_call({descriptor({{"policy", "trial"}})});
  const Json answers =
      ask_as_envoy(node, {rls_call({visitor}), rls_call({visitor}, 8), rls_call({visitor}),
                          rls_call({descriptor({{"ip", "192.0.2.1"}})}), trial, trial});
  EXPECT_THAT(codes_of(answers), ElementsAre("OK", "OK", "OVER_LIMIT", "OVER_LIMIT", "OK", "OK"));
  EXPECT_EQ(answers[0], Json::parse(R"({"overall_code":"OK",
      "statuses":[{"code":"OK","current_limit":{"requests_per_unit":10,"unit":"MINUTE"},
                   "limit_remaining":8,"duration_until_reset":{"seconds":"40"}}],
      "response_headers_to_add":
          {"ratelimit-limit":"10","ratelimit-remaining":"8","ratelimit-reset":"40"},
      "request_headers_to_add":{}})"));
  EXPECT_EQ(answers[2]["statuses"], Json::parse(R"([{"code":"OVER_LIMIT",
      "current_limit":{"requests_per_unit":10,"unit":"MINUTE"},
      "duration_until_reset":{"seconds":"40"}}])"));
  EXPECT_EQ(answers[2]["response_headers_to_add"]["retry-after"], "40");
  EXPECT_EQ(answers[2]["response_headers_to_add"]["content-type"], "application/problem+json");
  EXPECT_THAT(answers[2].value("raw_body", ""), HasSubstr("Slow down"));
  EXPECT_EQ(answers[5]["request_headers_to_add"]["sluice-dry-run"], "trial/new");
}

TEST(Envoy, EntriesAreKeyFieldsAndARefusedRequestSpendsNothing) {
  TokenNode node(envoy_rules);
  const Entries first{{"policy", "fields"},
                      {"user", "1"},
                      {"header.X-Id", "1"},
                      {"param.a", "1"},
                      {"generic_key", "1"}};
  const Json look = descriptor({{"ip", "203.0.113.7"}}, {{"hits_addend", {{"value", 0}}}});
  const Json seven = descriptor({{"ip", "203.0.113.7"}}, {{"hits_addend", {{"value", 7}}}});
  std::vector<Json> calls{rls_call({visitor, descriptor(first)}),
                          rls_call({seven, descriptor(first)}), rls_call({look}, 50),
                          rls_call({seven}, 50)};
  for (std::size_t i = 1; i < first.size(); ++i) {
    Entries changed = first;
    changed[i].second = "2";
    calls.push_back(rls_call({descriptor(changed)}));
  }
  const Json answers = ask_as_envoy(node, calls);
  EXPECT_THAT(codes_of(answers),
              ElementsAre("OK", "OVER_LIMIT", "OK", "OK", "OK", "OK", "OK", "OK"));
  EXPECT_EQ(answers[0]["response_headers_to_add"]["ratelimit-limit"], "1");
  const Json& statuses = answers[1]["statuses"];
  EXPECT_EQ(statuses[0]["code"], "OK");
  EXPECT_EQ(statuses[0]["limit_remaining"], 9);
  EXPECT_EQ(statuses[1]["code"], "OVER_LIMIT");
  EXPECT_EQ(statuses[1]["current_limit"], Json::parse(R"({"requests_per_unit":1})"));
  EXPECT_EQ(answers[2]["statuses"][0]["limit_remaining"], 9);
  EXPECT_EQ(answers[3]["statuses"][0]["limit_remaining"], 2);
}

TEST(Envoy, ABadCallIsAnErrorThatSpendsNothing) {
  TokenNode node(envoy_rules);
  Json elsewhere = rls_call({visitor});
  elsewhere["request"]["domain"] = "other";
  const Json answers = ask_as_envoy(
      node, {rls_call({visitor}, 0, {{"token", "wrong"}}),
             rls_call({visitor}, 0, {{"path", "/grpc.health.v1.Health/Check"}}),
             rls_call({visitor, descriptor({{"policy", "短信\n"}})}),
             rls_call({visitor, descriptor({{"policy", "locking"}})}), rls_call({}),
             rls_call({visitor}, 0, {{"hex", "12ff"}}), rls_call(std::vector(65, visitor)),
             rls_call({visitor}, 0, {{"padding", 1 << 20}}),
             rls_call({visitor}, 0, {{"padding", 1000}, {"gzip", true}}), elsewhere,
             rls_call({descriptor({{"ip", "203.0.113.7"}},
                                  {{"limit", {{"requests_per_unit", 300}, {"unit", "HOUR"}}}})},
                      0, {{"padding", 1'000'000}})});
  EXPECT_THAT(codes_of(answers),
              ElementsAre("UNAUTHENTICATED", "UNIMPLEMENTED", "NOT_FOUND", "FAILED_PRECONDITION",
                          "INVALID_ARGUMENT", "INVALID_ARGUMENT", "INVALID_ARGUMENT",
                          "RESOURCE_EXHAUSTED", "UNIMPLEMENTED", "OK", "OK"));
  EXPECT_THAT(answers[2].value("detail", ""), HasSubstr(R"(no policy "短信\x0A")"));
  EXPECT_EQ(answers[9]["statuses"], Json::parse(R"([{"code":"OK"}])"));
  EXPECT_EQ(answers[10]["statuses"][0]["limit_remaining"], 9);
  EXPECT_THAT(node.log(), HasSubstr("token is missing or wrong"));
  EXPECT_THAT(node.log(), HasSubstr(R"(domain "other" is no policy's name)"));
  EXPECT_THAT(node.log(), HasSubstr("own limit is ignored"));
}

TEST(Envoy, ManyCallsAtOnceOnRedisKeepTheLimitOverTls) {
  const TempDir files;
  const std::string certificate = make_certificate(files, "sluice");
  RedisServer redis;
  TokenNode node(envoy_rules,
                 {.store = store_at(redis.url()), .tls = Tls{certificate, certificate + ".key"}});
  const Json shared = descriptor({{"policy", "shared"}});
  const Json answers = ask_as_envoy(
      node,
      {rls_call({shared}, 0, {{"times", 400}}), rls_call({visitor, shared}), rls_call({visitor})},
      {{"ca_file", certificate}});
  EXPECT_EQ(std::ranges::count(codes_of(answers), "OK"), 301);
  EXPECT_EQ(std::ranges::count(codes_of(answers), "OVER_LIMIT"), 101);
  EXPECT_EQ(answers.back()["statuses"][0]["limit_remaining"], 9);
}

TEST(Envoy, AFailedStoreRefusesRatherThanErrs) {
  RedisServer redis;
  redis.kill();
  const TokenNode node(envoy_rules, {.store = StoreOptions{.redis = redis.url()}});
  EXPECT_THAT(codes_of(ask_as_envoy(
                  node, {rls_call({descriptor({{"policy", "shared"}})}), rls_call({visitor})})),
              ElementsAre("OVER_LIMIT", "OK"));
}

TEST(Envoy, AReloadChangesTheTokenAndTheRules) {
  TokenNode node(envoy_rules);
  const std::string token = "another-token-of-some-length";
  node.reload("{ quota_headers: x_ratelimit, policies: { edge: { limits: [{ count: 3 }] } } }",
              token);
  const Json answers =
      ask_as_envoy(node, {rls_call({visitor}), rls_call({visitor}, 0, {{"token", token}})});
  EXPECT_THAT(codes_of(answers), ElementsAre("UNAUTHENTICATED", "OK"));
  EXPECT_EQ(answers[1]["response_headers_to_add"]["x-ratelimit-limit"], "3");
}

TEST(Envoy, ATakenPortIsAListenError) {
  const Listener taken;
  const Rules rules{.token_service =
                        TokenService{.grpc_listen = fmt::format("127.0.0.1:{}", taken.port()),
                                     .token = node_token}};
  Engine engine;
  engine.load(rules);
  EXPECT_THROW((void)server::make_token_service(engine, rules, {}), server::ListenError);
}

}  // namespace
}  // namespace sluice::test
