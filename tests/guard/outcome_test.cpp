#include <vector>

#include <gmock/gmock.h>
#include <sluice/sluice.hpp>

#include "guard/ending.hpp"
#include "guard/stored_reply.hpp"

namespace sluice::test {
namespace {

using enum Outcome;
using testing::AllOf;
using testing::HasSubstr;

/// What a reply means for claims, and for `counts`.
std::pair<Outcome, Outcome> meaning(const std::optional<Failure>& rule, int status,
                                    std::optional<std::string_view> body = "",
                                    std::vector<Field> headers = {}) {
  const detail::Ending ending = detail::ending_of({status, headers, body}, rule);
  return {ending.work, ending.attempt};
}

TEST(Outcomes, ByStatus) {
  const Failure rule{.status = {"401", "503"}};
  EXPECT_EQ(meaning(rule, 302), std::pair(success, success));
  EXPECT_EQ(meaning(rule, 401), std::pair(failure, failure));
  EXPECT_EQ(meaning(rule, 400), std::pair(failure, not_started));
  EXPECT_EQ(meaning(rule, 500), std::pair(unknown, unknown));
  EXPECT_EQ(meaning(rule, 503), std::pair(failure, failure));
  EXPECT_EQ(meaning(Failure{.status = {"4xx"}}, 418), std::pair(failure, failure));
  EXPECT_EQ(meaning({}, 404).first, failure);
}

TEST(Outcomes, ByAJsonMember) {
  const Failure rule{.json = "result.code", .is_not = {"0", "200"}};
  EXPECT_EQ(meaning(rule, 200, R"({"result":{"code":0}})"), std::pair(success, success));
  EXPECT_EQ(meaning(rule, 200, R"({"result":{"code":"200"}})"), std::pair(success, success));
  EXPECT_EQ(meaning(rule, 200, R"({"result":{"code":1002}})"), std::pair(failure, failure));
  EXPECT_EQ(meaning(rule, 500, R"({"result":{"code":1002}})"), std::pair(unknown, unknown));
  EXPECT_EQ(meaning(rule, 200, "<html>"), std::pair(unknown, unknown));
  EXPECT_EQ(meaning(rule, 200, std::nullopt), std::pair(unknown, unknown));
  EXPECT_EQ(meaning(rule, 401, "{}"), std::pair(failure, unknown));
  EXPECT_EQ(meaning(Failure{.json = "ok", .is = {"false"}}, 200, R"({"ok":false})").second,
            failure);
}

TEST(Outcomes, ByAHeader) {
  const Failure redirect{.header = "Location", .is = {"*/login?error*"}};
  EXPECT_EQ(meaning(redirect, 302, "", {{"location", "https://shop.example/login?error=1"}}).second,
            failure);
  EXPECT_EQ(meaning(redirect, 302, "", {{"Location", "/home"}}).second, success);
  EXPECT_EQ(meaning(Failure{.header = "X-Error"}, 200, "", {{"X-Error", ""}}).second, failure);
  EXPECT_EQ(meaning(Failure{.header = "X-Error"}, 200).second, success);
}

TEST(StoredReplies, ComeBackMarkedAndWithoutCookies) {
  const std::vector<Field> headers{
      {"Location", "/orders/1"}, {"set-cookie", "a=1"}, {"Content-Length", "6"}};
  const HttpReply reply = detail::replay_reply(*detail::store_reply({201, headers, "a\r\n\r\nb"}));
  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(reply.headers, "Location: /orders/1\r\nIdempotent-Replayed: true\r\n");
  EXPECT_EQ(reply.body, "a\r\n\r\nb");
  EXPECT_EQ(detail::replay_reply(*detail::store_reply({204, {}, ""})).status, 204);
}

TEST(RuleMistakes, OfClaimsAndLimitsNameTheirRemedy) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"limits: [{ counts: failures }]", "failure: {"},
      {"failure: { json: code }", "not: 0"},
      {"failure: { status: [40] }", "5xx"},
      {"failure: { status: 401 }, limits: [{ counts: failures, clear_on_success: true }]",
       "account of their own"},
      {"failure: { status: 401 }, limits: [{ counts: successes, ban: 1m }]", "cannot be combined"},
      {"limits: [{ ban: { duration: 1h, factor: 0.5 } }]", "from 1 to 1000"},
      {"limits: [{ align: Asia/Shanghai }]", "fixed_window"},
      {"limits: [{ algorithm: fixed_window, align: Mars/Olympus }]", "time zone"},
      {"limits: [{ algorithm: fixed_window, per: 7h, align: UTC }]", "divides a day"},
      {"limits: [{ warm_up: 1s }]", "token_bucket"},
      {"limits: [{ count: 2, cost: 3 }]", "from 1 to 2"},
      {"limits: [{ key: ip + param.a, overrides: { a: 5 } }]", "one field"},
      {"limits: [{ overrides: { bob: 5 } }]", "no address"},
      {"limits: [{ key: app }]", "needs a signature"},
      {"deny: [bob]", "user=42"},
      {"allow: [user=bob]", "user source"},
      {"concurrency: { wait: 1s }", "max: 50"},
      {"concurrency: { key: ip, adaptive: true }", "remove key"},
      {"max_cpu: 90", "90%"},
      {"lock: { key: path.id }", "path.id"},
      {"lock: { name: b, key: param.id } }, b: { match: /b, lock: { key: header.Id }",
       "never exclude"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(
        [&] {
          return parse_rules("# first\npolicies: { a: { match: /a, " + mistake.first + " } }");
        },
        testing::ThrowsMessage<ConfigError>(
            AllOf(HasSubstr("rules:2"), HasSubstr(mistake.second))));
  }
}

}  // namespace
}  // namespace sluice::test
