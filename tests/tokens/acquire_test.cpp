#include <fmt/core.h>

#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

constexpr const char* permit_rules = R"(
max_body: 1KiB
policies:
  sms: { limits: [{ key: param.mobile, count: 1, per: 1m, name: each, message: "请稍候\"" }] }
  ten: { limits: [{ key: global, count: 10, per: 1m }] }
  banning: { limits: [{ key: global, count: 10, per: 1m, ban: 1h }] }
  costly:
    limits: [{ key: global, count: 10, per: 1m, cost: 3 }, { key: global, count: 5, per: 1h }]
  fields:
    exempt: [user=root]
    limits: [{ key: ip + user + header.X-Id + param.a.b, count: 1, per: 1m }]
  queue: { limits: [{ key: global, count: 1, per: 1s, algorithm: leaky_bucket, max_wait: 1s }] }
  locking: { lock: {} }
)";

class Acquire : public testing::Test {
 protected:
  TokenReply acquire(const std::string& body) const { return node.post("acquire", body); }
  /// Zero if it is refused.
  int granted(const std::string& body) const { return acquire(body).body.value("granted", 0); }

  TokenNode node{permit_rules};
};

TEST_F(Acquire, RefusesUntilRetryAfterHasPassed) {
  const std::string sms = R"({"policy":"sms","params":{"mobile":"138"}})";
  EXPECT_EQ(acquire(sms).body, Json::parse(R"({"admitted":true,"granted":1,
      "quota":{"limit":1,"remaining":0,"reset_ms":60000,"window_ms":60000}})"));
  node.clock->advance(500ms);
  const TokenReply refused = acquire(sms);
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(refused.message.header("Retry-After"), "60");
  EXPECT_EQ(refused.body, Json::parse(R"({"admitted":false,"reason":"limited","detail":"请稍候\"",
      "retry_after_ms":59500,"policy":"sms","limit":"each",
      "quota":{"limit":1,"remaining":0,"reset_ms":59500,"window_ms":60000}})"));
  node.clock->advance(59499ms);
  EXPECT_EQ(acquire(sms).status, 429);
  node.clock->advance(1ms);
  EXPECT_EQ(acquire(sms).status, 200);
}

TEST_F(Acquire, ReadsEveryKeyField) {
  const Json first = Json::parse(R"({"policy":"fields","ip":"203.0.113.5","user":"7",
      "headers":{"x-id":["a"]},"params":{"a.b":"1"}})");
  EXPECT_EQ(granted(first.dump()), 1);
  const auto changed = [&](const char* patch) {
    Json call = first;
    call.merge_patch(Json::parse(patch));
    return granted(call.dump());
  };
  EXPECT_EQ(changed(R"({"headers":{"x-id":"a"},"params":{"a.b":1}})"), 0);
  for (const char* patch : {R"({"ip":"203.0.113.6"})", R"({"user":"8"})",
                            R"({"headers":{"x-id":"b"}})", R"({"params":{"a.b":true}})"})
    EXPECT_EQ(changed(patch), 1) << patch;
}

TEST_F(Acquire, ACountIsAllOrNothing) {
  EXPECT_EQ(granted(R"({"policy":"ten","count":7})"), 7);
  EXPECT_EQ(granted(R"({"policy":"ten","count":4})"), 0);
  EXPECT_EQ(granted(R"({"policy":"ten","count":3.0})"), 3);
  EXPECT_FALSE(acquire(R"({"policy":"ten","count":11})").body.contains("retry_after_ms"));
}

TEST_F(Acquire, UpToTakesWhatIsLeft) {
  EXPECT_EQ(granted(R"({"policy":"ten","up_to":6})"), 6);
  const TokenReply rest = acquire(R"({"policy":"ten","up_to":1000})");
  EXPECT_EQ(rest.body["granted"], 4);
  EXPECT_EQ(rest.body["quota"]["remaining"], 0);
  EXPECT_EQ(acquire(R"({"policy":"ten","up_to":6})").body["retry_after_ms"], 60000);
  EXPECT_EQ(granted(R"({"policy":"costly","up_to":9})"), 3);
  EXPECT_EQ(granted(R"({"policy":"fields","user":"root","up_to":500})"), 500);
}

TEST_F(Acquire, UpToMoreThanIsLeftBeginsNoBan) {
  EXPECT_EQ(granted(R"({"policy":"banning","count":5})"), 5);
  EXPECT_EQ(granted(R"({"policy":"banning","up_to":8})"), 5);
  node.clock->advance(1min);
  EXPECT_EQ(granted(R"({"policy":"banning"})"), 1);
}

TEST_F(Acquire, AQueuedCallHoldsUpNoOther) {
  const std::string queue = R"({"policy":"queue"})";
  EXPECT_EQ(granted(queue), 1);
  std::vector<Socket> callers;
  for (int i = 0; i < 2; ++i) {
    callers.emplace_back(node.port())
        .send(request_text("POST /v1/acquire", node_authorization, queue));
  }
  // There is one place in the queue, so one of the two is refused at once.
  ASSERT_TRUE(wait_until([&] { return callers[0].readable() || callers[1].readable(); }));
  const std::size_t refused = callers[0].readable() ? 0 : 1;
  EXPECT_EQ(read_message(callers[refused]).status(), 429);
  for (int loop = 0; loop < 2; ++loop) EXPECT_EQ(granted(R"({"policy":"ten"})"), 1);
  EXPECT_FALSE(callers[1 - refused].readable());
  node.clock->advance(1s);
  EXPECT_EQ(read_message(callers[1 - refused]).status(), 200);
}

TEST_F(Acquire, ABadCallNamesItsCauseAndSpendsNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "body is empty"},
      {R"({"policy":"ten",})", "not valid JSON"},
      {"{\"policy\":\"\xFF\"}", "UTF-8"},
      {std::string(5000, '['), "not valid JSON"},
      {"[]", "The body must be an object"},
      {"{}", R"(lacks the field "policy")"},
      {R"({"policy":"tne"})", R"(no policy "tne")"},
      {R"({"policy":"ten","cuont":2})", R"(unknown field "cuont")"},
      {R"({"policy":"ten","policy":"sms"})", R"("policy" is given twice)"},
      {R"({"policy":"ten","count":1.5})", R"("count" must be a whole number)"},
      {R"({"policy":"ten","count":1,"up_to":2})", R"("count" cannot be combined with "up_to")"},
      {R"({"policy":"ten","params":{"a":{}}})", R"("params.a" must be a string)"},
      {R"({"policy":"ten","headers":{"a":[1]}})", R"("headers.a" must be a string)"},
      {R"({"policy":"ten","headers":{"a":"b\r\nc: d"}})", R"("headers.a" holds a line break)"},
      {R"({"policy":"ten","headers":{"a b":""}})", "is not the name of a header"},
      {R"({"policy":"locking"})", "has lock, which needs an outcome; call /v1/admit"},
  };
  for (const auto& [body, cause] : cases) {
    const TokenReply reply = acquire(body);
    EXPECT_EQ(reply.status, 400) << body;
    EXPECT_THAT(reply.detail(), HasSubstr(cause));
  }
  EXPECT_EQ(acquire(std::string(300'000, ' ')).status, 413);
  EXPECT_EQ(granted("\xEF\xBB\xBF{\"policy\":\"ten\",\"count\":10,\"up_to\":null}\r\n"), 10);
}

TEST_F(Acquire, NeedsTheTokenInForce) {
  const auto status = [&](const std::string& authorization) {
    return post_call(node.port(), "acquire", R"({"policy":"ten"})",
                     authorization.empty() ? "" : "authorization: " + authorization + "\r\n")
        .status;
  };
  for (const std::string& wrong :
       {std::string(), std::string("Bearer"), node_token, "Basic " + node_token,
        "Bearer " + node_token + "x", "Bearer " + node_token.substr(1),
        "Bearer x" + node_token.substr(1)})
    EXPECT_EQ(status(wrong), 401) << wrong;
  EXPECT_EQ(status("bearer  " + node_token), 200);
  EXPECT_EQ(fetch(node.port(), "GET /other").header("WWW-Authenticate"), "Bearer");
  EXPECT_EQ(fetch(node.port(), "GET /v1/acquire", node_authorization).header("Allow"), "POST");

  node.reload(permit_rules, "another-token-of-some-length");
  EXPECT_EQ(status("Bearer " + node_token), 401);
  EXPECT_EQ(status("Bearer another-token-of-some-length"), 200);
}

TEST_F(Acquire, AReloadChangesThePoliciesAndKeepsWhatWasSpent) {
  EXPECT_EQ(granted(R"({"policy":"ten","count":9})"), 9);
  node.reload("policies: { ten: { limits: [{ key: global, count: 12, per: 1m }] } }");
  EXPECT_EQ(granted(R"({"policy":"ten","up_to":9})"), 3);
  EXPECT_THAT(acquire(R"({"policy":"sms"})").detail(), HasSubstr("no policy"));
}

}  // namespace
}  // namespace sluice::test
