#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

constexpr const char* admission_rules = R"(
trusted_proxies: [10.0.0.1]
policies:
  payment: { idempotent: { key: param.order, window: 1h, replay: true } }
  login:
    failure: { status: 401 }
    limits: [{ key: param.account, count: 2, per: 1m, counts: failures }]
  export: { concurrency: { max: 1 }, limits: [{ key: global, count: 2, per: 1h }] }
  stock: { lock: { key: param.sku, wait: 0s } }
  plain: { limits: [{ key: global, count: 5 }] }
  orders:
    match: POST /orders
    failure: { json: code, not: 0 }
    limits: [{ key: ip, count: 100 }]
    idempotent: { key: header.Idempotency-Key, window: 1h, replay: true }
  sms:
    match: POST /sms
    limits: [{ key: ip + param.mobile, count: 1 }]
    refusal: { status: 200, body: '{"code":{code}}' }
)";

const std::string pay = R"({"policy":"payment","user":"42","params":{"order":"A"}})";
const std::string raw_order = R"({"request":{"method":"POST","target":"/orders",
    "peer":"203.0.113.5","headers":{"Idempotency-Key":"k"},"body":"{}"}})";

class Admit : public testing::Test {
 protected:
  void run(const std::string& call, const std::string& ending) const {
    EXPECT_EQ(node.post("finish", node.post("admit", call).lease(ending)).body["lost"], false);
  }

  TokenNode node{admission_rules};
};

TEST_F(Admit, ADuplicateGetsTheStoredReply) {
  const TokenReply first = node.post("admit", pay);
  const TokenReply running = node.post("admit", pay);
  EXPECT_EQ(running.status, 409);
  EXPECT_FALSE(running.body.contains("replay"));
  EXPECT_EQ(node.status("finish", first.lease(R"("outcome":"success","reply":"已付\n")")), 200);
  EXPECT_EQ(node.post("admit", pay).body["replay"], "已付\n");
  EXPECT_EQ(node.post("admit", R"({"policy":"payment","user":"42","params":{"order":"A","x":1}})")
                .body["reason"],
            "key_reused");
  EXPECT_EQ(node.status("admit", R"({"policy":"payment","user":"43","params":{"order":"A"}})"),
            200);
}

TEST_F(Admit, OnlyWorkThatMayHaveBeenDoneKeepsItsClaim) {
  run(pay, R"("outcome":"failure")");
  run(pay, R"("outcome":"not_started")");
  run(pay, R"("outcome":"unknown")");
  EXPECT_THAT(node.post("admit", pay).detail(), HasSubstr("may have been handled"));
}

TEST_F(Admit, CountsFollowTheOutcome) {
  const std::string login = R"({"policy":"login","params":{"account":"li"}})";
  for (int i = 0; i < 3; ++i) run(login, R"("outcome":"success")");
  for (int i = 0; i < 2; ++i) run(login, R"("outcome":"failure")");
  EXPECT_EQ(node.status("admit", login), 429);
}

TEST_F(Admit, APlaceIsHeldUntilItsFinish) {
  const std::string call = R"({"policy":"export"})";
  const TokenReply first = node.post("admit", call);
  EXPECT_EQ(node.post("admit", call).body["reason"], "unavailable");
  EXPECT_EQ(node.status("finish", first.lease(R"("outcome":"success")")), 200);
  EXPECT_EQ(node.status("admit", call), 200);
}

TEST_F(Admit, APolicysLockIsTheLockOfItsName) {
  const std::string lock = R"({"name":"stock","values":[7]})";
  const TokenReply first = node.post("admit", R"({"policy":"stock","params":{"sku":"7"}})");
  EXPECT_EQ(node.status("lock", lock), 423);
  EXPECT_FALSE(node.engine().mutex("stock", {.values = {"7"}}).try_lock());
  EXPECT_EQ(node.status("lock", R"({"name":"stock","values":[8]})"), 200);
  EXPECT_EQ(node.status("release", first.lease()), 200);
  EXPECT_GT(node.post("lock", lock).body.at("fence"), first.body.at("fence"));
}

TEST_F(Admit, GivesNoLeaseWhenThereIsNothingToFinish) {
  const TokenReply reply = node.post("admit", R"({"policy":"plain","count":2})");
  EXPECT_EQ(reply.body["quota"]["remaining"], 3);
  EXPECT_FALSE(reply.body.contains("lease"));
}

TEST_F(Admit, AMissingKeyIsARefusal) {
  const TokenReply reply = node.post("admit", R"({"policy":"stock"})");
  EXPECT_EQ(reply.body["reason"], "bad_request");
  EXPECT_THAT(reply.detail(), HasSubstr("param.sku"));
}

TEST_F(Admit, ABadFinishKeepsTheLease) {
  const TokenReply first = node.post("admit", pay);
  EXPECT_THAT(node.post("finish", first.lease(R"("outcome":"ok")")).detail(),
              HasSubstr("one of success, failure"));
  EXPECT_THAT(node.post("finish", first.lease(R"("response":{"status":200})")).detail(),
              HasSubstr(R"(send an "outcome")"));
  EXPECT_EQ(node.status("finish", first.lease(R"("outcome":"success")")), 200);
  EXPECT_EQ(node.status("finish", first.lease(R"("outcome":"failure")")), 410);
}

TEST_F(Admit, ARawRequestIsReadAsTheProxyReadsIt) {
  const TokenReply first = node.post("admit", R"({"request":{"method":"POST","target":"/sms",
      "peer":"203.0.113.5","body":"{\"mobile\":\"138\"}"}})");
  EXPECT_EQ(first.body["response_headers"][0], Json::array({"RateLimit-Limit", "1"}));
  const TokenReply second = node.post("admit", R"({"request":{"method":"POST",
      "target":"/SMS/?mobile=138","peer":"10.0.0.1","headers":{"X-Forwarded-For":"203.0.113.5"}}})");
  EXPECT_EQ(second.status, 429);
  EXPECT_EQ(second.body["response"]["status"], 200);
  EXPECT_EQ(second.body["response"]["body"], R"({"code":429})");
}

TEST_F(Admit, ARawResponseIsJudgedAndReplayed) {
  run(raw_order, R"("response":{"status":200,"body":"{\"code\":1}"})");
  run(raw_order, R"("response":{"status":201,"body":"{\"code\":0}",
      "headers":{"Location":"/orders/1","Set-Cookie":"a=b"}})");
  EXPECT_EQ(node.post("admit", raw_order).body["response"],
            Json::parse(R"({"status":201,"body":"{\"code\":0}",
                "headers":[["Location","/orders/1"],["Idempotent-Replayed","true"]]})"));
}

}  // namespace
}  // namespace sluice::test
