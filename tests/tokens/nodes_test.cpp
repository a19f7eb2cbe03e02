#include <atomic>
#include <thread>

#include <fmt/core.h>

#include "redis/servers.hpp"
#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

constexpr const char* fleet_rules = R"(
policies:
  vendor: { on_store_error: reject, limits: [{ key: global, count: 100, per: 1h }] }
  payment:
    idempotent: { key: param.order, window: 1h, replay: true }
    lock: { name: account, lease: 5m, wait: 0s }
)";

class Fleet : public testing::Test {
 protected:
  const std::string payment = R"({"policy":"payment","user":"42","params":{"order":"A"}})";
  RedisServer redis;
  const StoreOptions store = store_at(redis.url());
  std::optional<TokenNode> one{std::in_place, fleet_rules, TokenNode::Options{.store = store}};
  TokenNode other{fleet_rules, {.store = store}};
};

TEST_F(Fleet, BlocksTakenAtOnceAddUpToTheLimit) {
  std::atomic<int> granted = 0;
  {
    std::vector<std::jthread> clients;
    for (const TokenNode* node : {&*one, &other, &*one, &other}) {
      clients.emplace_back([&granted, node] {
        while (
            const int block =
                node->post("acquire", R"({"policy":"vendor","up_to":7})").body.value("granted", 0))
          granted += block;
      });
    }
  }
  EXPECT_EQ(granted, 100);
}

TEST_F(Fleet, ClaimsAreSharedAndAnyNodeFinishesALease) {
  const TokenReply held = one->post("admit", payment);
  EXPECT_EQ(other.status("admit", payment), 409);
  EXPECT_EQ(other.status("lock", R"({"name":"account"})"), 423);
  const std::string ending = held.lease(R"("outcome":"success","reply":"paid\n1 2")");
  EXPECT_EQ(other.status("finish", ending), 200);
  EXPECT_EQ(one->status("finish", ending), 410);
  EXPECT_EQ(other.post("admit", payment).body["replay"], "paid\n1 2");
  EXPECT_GT(other.post("lock", R"({"name":"account"})").body.at("fence"), held.body.at("fence"));
}

TEST_F(Fleet, AStopLeavesALockToLapse) {
  const TokenReply held = one->post("admit", payment);
  one.emplace(fleet_rules, TokenNode::Options{.store = store});
  EXPECT_EQ(one->status("renew", held.lease()), 504);
  EXPECT_EQ(one->status("lock", R"({"name":"account"})"), 423);
  EXPECT_GT(std::stoi(redis.ask_one({"PTTL", store.prefix + ":v1:lock:account"})), 0);
  EXPECT_THAT(one->post("admit", payment).detail(), HasSubstr("may have been handled"));
}

TEST_F(Fleet, ALockTakesTheNameThatJavaUses) {
  const TokenReply held =
      one->post("lock", R"({"name":"a","values":["b",3],"naming":"lock4j","lease_ms":60000})");
  EXPECT_GT(std::stoi(redis.ask_one({"PTTL", "lock4j:a#b.3"})), 60'000);
  EXPECT_EQ(one->status("release", held.lease()), 200);
  EXPECT_EQ(redis.ask_one({"EXISTS", "lock4j:a#b.3"}), "0");
}

TEST_F(Fleet, WithoutRedisNothingIsGranted) {
  ASSERT_EQ(one->status("acquire", R"({"policy":"vendor"})"), 200);
  const TokenReply held = one->post("lock", R"({"name":"held"})");
  redis.kill();
  EXPECT_EQ(other.status("renew", held.lease()), 503);
  EXPECT_EQ(one->post("acquire", R"({"policy":"vendor","up_to":5})").body["reason"], "unavailable");
  EXPECT_EQ(one->post("lock", R"({"name":"account"})").body["reason"], "unavailable");
}

TEST_F(Fleet, AnyNodeRenewsAndReleasesALease) {
  const TokenReply held = one->post("lock", R"({"name":"account","lease_ms":30000})");
  one->clock->advance(20s);
  const TokenReply renewed = other.post("renew", held.lease());
  EXPECT_EQ(renewed.body.at("lease"), held.body.at("lease"));
  EXPECT_THAT(renewed.body.at("lease_ms").get<int>(),
              testing::AllOf(testing::Gt(20'000), testing::Lt(30'000)));
  one->clock->advance(20s);
  EXPECT_EQ(other.status("lock", R"({"name":"account"})"), 423);
  EXPECT_EQ(other.post("release", held.lease()).body.at("lost"), false);
  EXPECT_EQ(other.status("lock", R"({"name":"account"})"), 200);

  const TokenReply ended = other.post("renew", held.lease());
  EXPECT_EQ(ended.status, 410);
  EXPECT_EQ(ended.message.header("Content-Type"), "application/problem+json");
  EXPECT_EQ(other.status("renew", R"({"lease":"made up"})"), 404);
}

TEST_F(Fleet, CallsThatCrossEachGetTheirOwnAnswer) {
  std::vector<std::jthread> clients;
  clients.reserve(8);
  for (int client = 0; client < 8; ++client) {
    clients.emplace_back([this, client] {
      const TokenNode& giver = client % 2 == 0 ? *one : other;
      const TokenNode& asked = client % 2 == 0 ? other : *one;
      for (int round = 0; round < 5; ++round) {
        const TokenReply held = giver.post("lock", fmt::format(R"({{"name":"n{}"}})", client));
        ASSERT_EQ(held.status, 200);
        EXPECT_EQ(asked.status("renew", held.lease()), 200);
        EXPECT_EQ(asked.status("finish", held.lease(R"("response":{"status":200})")), 400);
        EXPECT_EQ(asked.status("release", held.lease()), 200);
      }
    });
  }
}

}  // namespace
}  // namespace sluice::test
