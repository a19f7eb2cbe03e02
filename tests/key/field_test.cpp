#include <gmock/gmock.h>

#include "key/keys.hpp"

namespace sluice::test {
namespace {

TEST(MissingField, FollowsOnMissing) {
  Keys keys;
  const Call call{.ip = "203.0.113.5"};
  EXPECT_EQ(keys.of("param.a", call), "<empty>@203.0.113.5");
  EXPECT_EQ(keys.of("ip + param.a", call, OnMissing::shared), "203.0.113.5:<empty>");
  EXPECT_EQ(keys.of("ip + param.a", call, OnMissing::skip), "!skipped");
  EXPECT_EQ(keys.of("ip + phone(param.a)", call, OnMissing::reject), "!400");
  EXPECT_EQ(keys.message, "param.a is missing");
}

TEST(Fallback, StandsInOnlyForAMissingUser) {
  Keys keys;
  EXPECT_EQ(keys.of("user or ip", Call{.ip = "203.0.113.5"}, OnMissing::reject), "ip=203.0.113.5");
  EXPECT_EQ(keys.of("user or ip", Call{.ip = "203.0.113.5", .user = "Ann"}), "Ann");
  EXPECT_EQ(keys.of("user or ip", Call{.user = "ip=203.0.113.5"}), "ip%3D203.0.113.5");
  EXPECT_EQ(keys.of("user or ip + global", Call{.ip = "203.0.113.5"}), "global:ip=203.0.113.5");
  EXPECT_EQ(keys.of("user or param.a", Call{}, OnMissing::skip), "!skipped");
}

TEST(Pattern, GivesRouteAndPathValues) {
  Keys keys;
  EXPECT_EQ(keys.of("path.id + route", Call{}), "<empty>:<call>");
  const std::vector<detail::PathValue> values{{"id", "Ab"}};
  keys.pattern = {"GET /u/{id}", values};
  EXPECT_EQ(keys.of("path.id + route", Call{}), "ab:GET%20/u/%7Bid%7D");
  EXPECT_EQ(keys.of("exact(path.id)", Call{}), "Ab");
}

TEST(Node, IsOneForTheProcess) {
  EXPECT_THAT(Keys().of("node", Call{}), testing::MatchesRegex("[0-9a-f]{16}-[0-9]+"));
  EXPECT_EQ(Keys().of("node", Call{}), Keys().of("node", Call{.ip = "203.0.113.5"}));
}

TEST(WholeRequest, ChangesWithEachPartAndNothingElse) {
  Keys keys;
  const std::string key = keys.of("request", Request{.target = "/a?b", .body = "c"});
  EXPECT_EQ(key, keys.of("request", Request{.target = "/a?b", .body = "c", .peer = "10.0.0.1"}));
  EXPECT_NE(key, keys.of("request", Request{.target = "/a?bc"}));
  EXPECT_NE(key, keys.of("request", Request{.target = "/a?b", .body = "d"}));

  const std::string call = keys.of("request", Call{.params = {{"a", "1"}, {"b", "2"}, {"c", "3"}}});
  EXPECT_EQ(call, keys.of("request", Call{.params = {{"c", "3"}, {"a", "1"}, {"b", "2"}}}));
  EXPECT_NE(call, keys.of("request", Call{.params = {{"a", "1"}, {"b", "2"}, {"c3", ""}}}));
}

TEST(HeaderField, IsADigestOfTheOneValue) {
  const auto key = [](const Fields& headers) {
    return Keys().of("header.X-Key", Call{.headers = headers});
  };
  // The SHA-256 of "abc", from FIPS 180-2.
  constexpr std::string_view digest = "#ba7816bf8f01cfea414140de5dae2223";
  EXPECT_EQ(key({{"x-key", " abc "}}), digest);
  EXPECT_EQ(key({{"X-Key", "abc"}, {"X_Key", "abc"}}), digest);
  EXPECT_EQ(key({{"X-Key", "abc"}, {"X_Key", "abd"}}), "!400");
  EXPECT_EQ(key({{"X-Key", ""}}), "<empty>");
}

TEST(CookieField, IsFoundOnAnyLineInAnySpelling) {
  const auto key = [](const Fields& headers) {
    return Keys().of("cookie.id", Call{.headers = headers});
  };
  const std::string plain = key({{"Cookie", "id=abc"}});
  EXPECT_THAT(plain, testing::StartsWith("#"));
  EXPECT_EQ(key({{"Cookie", "x=1"}, {"cookie", "sid=2; id=\"%61bc\" ;y"}}), plain);
  EXPECT_EQ(key({{"Cookie", "id=abc; id=abd"}}), "!400");
  EXPECT_EQ(key({{"Cookie", "sid=abc"}}), "<empty>");
}

TEST(CustomField, ComesFromTheProgram) {
  const FieldReader tenant = [](const Call& call) -> std::optional<std::string> {
    if (call.user.empty()) return std::nullopt;
    return "T:" + std::string(call.user);
  };
  Keys keys({.fields = {{"tenant", tenant}}});
  EXPECT_EQ(keys.of("tenant", Call{.user = "a"}), "T%3Aa");
  EXPECT_EQ(keys.of("tenant", Call{}), "<empty>");
  EXPECT_EQ(fault_in({.fields = {{"ip", tenant}}}), "fields.ip");
  EXPECT_EQ(fault_in({.fields = {{"a b", tenant}}}), "fields.a b");
  EXPECT_EQ(fault_in({.fields = {{"a", nullptr}}}), "fields.a");
}

TEST(UserHeader, IsBelievedOnlyFromATrustedProxy) {
  Keys keys({.trusted_proxies = {"10.0.0.1"}, .user = {.header = "X-User"}});
  Request request{.headers = {{"x-user", "ann"}}, .peer = "10.0.0.1"};
  EXPECT_EQ(keys.of("user", request), "ann");
  request.headers.push_back({"X-User", "bob"});
  EXPECT_EQ(keys.of("user", request), "!400");
  request.peer = "10.0.0.2";
  EXPECT_EQ(keys.of("user", request), "<empty>@10.0.0.2");
}

TEST(UserCallback, RunsOnceAndOnlyIfTheCallNamesNobody) {
  int calls = 0;
  const FieldReader callback = [&](const Call&) { return "user" + std::to_string(++calls); };
  Keys keys({.user = {.callback = callback}});
  EXPECT_EQ(keys.of("user", Call{.user = "ann"}), "ann");
  EXPECT_EQ(keys.of("user + user or ip", Call{}), "user1:user1");
  EXPECT_EQ(fault_in({.user = {.header = "X-User", .callback = callback}}), "user");
}

TEST(Notes, SayWhereEachFieldCameFrom) {
  const detail::KeySettings settings({});
  const HttpRequest request{.target = "/?a=B", .peer = "203.0.113.5"};
  const Call call{.http = &request};
  detail::KeyBuffer out;
  std::vector<std::string> notes;
  detail::KeyReader(settings, call)
      .append(detail::KeyExpression("param.a + user or ip"), OnMissing::shared, {}, out, &notes);
  EXPECT_THAT(notes, testing::ElementsAre("param.a is b, from the query", "user is missing",
                                          "ip is 203.0.113.5, from the client's address"));
}

}  // namespace
}  // namespace sluice::test
