#include <atomic>
#include <regex>
#include <thread>

#include <fmt/core.h>

#include "redis/servers.hpp"
#include "support/nginx.hpp"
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

TEST_F(Fleet, ClaimsAreSharedAndALeaseIsItsOwnNodes) {
  const TokenReply held = one->post("admit", payment);
  EXPECT_EQ(other.status("admit", payment), 409);
  EXPECT_EQ(other.status("lock", R"({"name":"account"})"), 423);
  const std::string ending = held.lease(R"("outcome":"success","reply":"paid")");
  const TokenReply misdirected = other.post("finish", ending);
  EXPECT_EQ(misdirected.status, 404);
  EXPECT_THAT(misdirected.detail(), HasSubstr("another node"));
  EXPECT_EQ(one->status("finish", ending), 200);
  EXPECT_EQ(other.post("admit", payment).body["replay"], "paid");
  EXPECT_GT(other.post("lock", R"({"name":"account"})").body.at("fence"), held.body.at("fence"));
}

TEST_F(Fleet, AStopLeavesALockToLapse) {
  const TokenReply held = one->post("admit", payment);
  one.emplace(fleet_rules, TokenNode::Options{.store = store});
  EXPECT_EQ(one->status("renew", held.lease()), 404);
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
  redis.kill();
  EXPECT_EQ(one->post("acquire", R"({"policy":"vendor","up_to":5})").body["reason"], "unavailable");
  EXPECT_EQ(one->post("lock", R"({"name":"account"})").body["reason"], "unavailable");
}

TEST_F(Fleet, TheExampleBalancerFindsALeasesNode) {
  const int port = free_port();
  std::string http = read_file(SLUICE_SOURCE_DIR "/examples/tokens/nginx.conf");
  for (const auto& [usual, actual] :
       {std::pair(":8082;", one->port()), {":8092;", other.port()}, {":8080;", port}})
    http = std::regex_replace(http, std::regex(usual), fmt::format(":{};", actual));
  const TempDir home;
  const ChildProcess nginx(nginx_command(home, http));
  ASSERT_TRUE(wait_until([&] { return is_listening(port); })) << nginx.err();

  for (const TokenNode* node : {&*one, &other}) {
    const TokenReply held = node->post("lock", R"({"name":"account"})");
    for (int i = 0; i < 3; ++i) EXPECT_EQ(post_call(port, "renew", held.lease()).status, 200);
    EXPECT_EQ(post_call(port, "release", held.lease()).status, 200);
  }
  EXPECT_EQ(post_call(port, "acquire", R"({"policy":"vendor"})").body["quota"]["remaining"], 99);
}

}  // namespace
}  // namespace sluice::test
