#include <set>

#include <fmt/core.h>

#include "tokens/token_node.hpp"

namespace sluice::test {
namespace {

constexpr const char* lease_rules = R"(
policies:
  payment: { idempotent: { key: param.order, window: 1h }, lock: { name: till, wait: 0s } }
  brief: { lock: { lease: 3s } }
  export: { concurrency: { max: 100 }, limits: [{ key: global, count: 100, per: 1h }] }
)";

const std::string till = R"({"name":"till"})";

/// Moves the clock, and lets the engine renew what it holds in the store.
void pass_time(TokenNode& node, Duration time) {
  node.clock->advance(time);
  // The engine's timers run in order, so one that is set now runs after the renewals that are due.
  const Mutex marker = node.engine().mutex("marker");
  const Lease held = marker.try_lock();
  const auto has_run = std::make_shared<std::atomic<bool>>(false);
  marker.try_lock_for(1us, [has_run](const Lease&) { *has_run = true; });
  node.clock->advance(1us);
  ASSERT_TRUE(wait_until([&] { return has_run->load(); }));
}

TEST(Leases, LastWhileRenewedAndLapseATermAfter) {
  TokenNode node(lease_rules);
  const TokenReply held = node.post("lock", R"({"name":"till","lease_ms":1000})");
  EXPECT_EQ(held.body["lease_ms"], 1000);
  for (int i = 0; i < 4; ++i) {
    pass_time(node, 999ms);
    EXPECT_EQ(node.post("renew", held.lease()).body["lease_ms"], 1000);
    EXPECT_EQ(node.status("lock", till), 423);
  }
  node.clock->advance(1s);
  EXPECT_EQ(node.status("renew", held.lease()), 410);
  EXPECT_TRUE(wait_until([&] { return node.status("lock", till) == 200; }));
  EXPECT_EQ(node.status("release", held.lease()), 410);
  EXPECT_EQ(node.status("lock", till), 423);
}

TEST(Leases, OneThatLapsesFreesItsLockAndKeepsItsClaim) {
  TokenNode node(lease_rules);
  const std::string call = R"({"policy":"payment","params":{"order":1}})";
  EXPECT_EQ(node.post("admit", call).body["lease_ms"], 10000);
  node.clock->advance(10s);
  EXPECT_TRUE(wait_until([&] { return node.status("lock", till) == 200; }));
  EXPECT_THAT(node.post("admit", call).detail(), HasSubstr("may have been handled"));
}

TEST(Leases, PromiseNoMoreThanTheStoreWouldKeep) {
  TokenNode node(lease_rules);
  EXPECT_EQ(node.post("admit", R"({"policy":"brief","lease_ms":9000})").body["lease_ms"], 2000);

  const TokenReply held = node.post("lock", R"({"name":"till","max_hold_ms":3000})");
  EXPECT_EQ(held.body["lease_ms"], 3000);
  node.clock->advance(2999ms);
  EXPECT_EQ(node.post("renew", held.lease()).body["lease_ms"], 1);
  node.clock->advance(1ms);
  const TokenReply late = node.post("renew", held.lease());
  EXPECT_EQ(late.status, 410);
  EXPECT_THAT(late.detail(), HasSubstr("may now be another's"));
  EXPECT_EQ(node.post("release", held.lease()).body["lost"], true);
}

TEST(Leases, AnAttemptThatIsSentAgainGetsTheSameLease) {
  TokenNode node(lease_rules);
  const std::string call = R"({"name":"till","attempt":"7b0e1f0c-52a4-4d0b"})";
  const TokenReply first = node.post("lock", call);
  EXPECT_EQ(node.post("lock", call).body, first.body);
  EXPECT_EQ(node.status("lock", R"({"name":"till","attempt":"7b0e1f0c-52a4-4d0c"})"), 423);
  EXPECT_EQ(node.status("release", first.lease()), 200);
  EXPECT_NE(node.post("lock", call).body.at("lease"), first.body.at("lease"));
}

/// A caller whose call on the held lock "till" is known to be waiting.
Socket waiter_for_till(const TokenNode& node) {
  const std::string call = R"({"name":"till","wait_ms":5000,"attempt":"0123456789abcdef"})";
  std::vector<Socket> twins;
  for (int i = 0; i < 2; ++i)
    twins.emplace_back(node.port()).send(request_text("POST /v1/lock", node_authorization, call));
  EXPECT_TRUE(wait_until([&] { return twins[0].readable() || twins[1].readable(); }));
  const std::size_t second = twins[0].readable() ? 0 : 1;
  EXPECT_THAT(read_message(twins[second]).body, HasSubstr("still being decided"));
  return std::move(twins[1 - second]);
}

TEST(Leases, AReleaseWakesAWaiter) {
  TokenNode node(lease_rules);
  const TokenReply held = node.post("lock", till);
  Socket waiter = waiter_for_till(node);
  EXPECT_EQ(node.status("release", held.lease()), 200);
  EXPECT_GT(Json::parse(read_message(waiter).body).at("fence"), held.body.at("fence"));
}

TEST(Leases, AWaiterThatHasGoneHoldsTheLockForOneTerm) {
  TokenNode node(lease_rules);
  const TokenReply held = node.post("lock", till);
  waiter_for_till(node).reset();
  EXPECT_EQ(node.status("release", held.lease()), 200);
  // Its attempt shows when it has been given the lock.
  ASSERT_TRUE(wait_until([&] {
    return node.status("lock", R"({"name":"till","wait_ms":5000,"attempt":"0123456789abcdef"})") ==
           200;
  }));
  node.clock->advance(10s);
  EXPECT_TRUE(wait_until([&] { return node.status("lock", till) == 200; }));
}

TEST(Leases, NoneIsOpenedOnceAStopHasBegun) {
  TokenNode node(lease_rules);
  const TokenReply held = node.post("lock", till);
  Socket waiter = waiter_for_till(node);
  node.service().drain();
  EXPECT_THAT(node.post("lock", R"({"name":"other"})").detail(), HasSubstr("stopping"));
  EXPECT_EQ(node.status("release", held.lease()), 200);
  EXPECT_EQ(read_message(waiter).status(), 503);
  EXPECT_TRUE(node.engine().mutex("till").try_lock());
}

TEST(Leases, AreBoundedAndOnePolicyLeavesRoomForOthers) {
  TokenNode node(lease_rules, {.tokens = {.max_leases = 8}});
  const std::string call = R"({"policy":"export"})";
  std::vector<TokenReply> open;
  std::set<Json> ids;
  for (int i = 0; i < 4; ++i)
    ids.insert(open.emplace_back(node.post("admit", call)).body.at("lease"));
  EXPECT_EQ(ids.size(), 4);
  const TokenReply refused = node.post("admit", call);
  EXPECT_EQ(refused.status, 503);
  EXPECT_THAT(refused.detail(), HasSubstr("as many leases as it can"));
  const TokenReply lock = node.post("lock", till);
  // Refusals take no room.
  for (int i = 0; i < 8; ++i) EXPECT_EQ(node.status("lock", till), 423);
  EXPECT_EQ(node.status("release", lock.lease()), 200);
  EXPECT_EQ(node.status("release", open[0].lease()), 200);
  EXPECT_EQ(node.post("admit", call).body["quota"]["remaining"], 95);
}

TEST(Leases, OutliveAReloadThatDropsTheirPolicy) {
  TokenNode node(lease_rules);
  const TokenReply held = node.post("admit", R"({"policy":"payment","params":{"order":1}})");
  node.reload("policies: { other: { limits: [{ key: global }] } }");
  EXPECT_EQ(node.status("renew", held.lease()), 200);
  EXPECT_EQ(node.status("lock", till), 423);
  EXPECT_EQ(node.status("finish", held.lease(R"("outcome":"success")")), 200);
  EXPECT_EQ(node.status("lock", till), 200);
}

TEST(Leases, ALocksNameAndValuesAreChecked) {
  TokenNode node(lease_rules);
  EXPECT_THAT(node.post("lock", R"({"name":"a\nb"})").detail(), HasSubstr("control character"));
  EXPECT_THAT(node.post("lock", fmt::format(R"({{"name":"a","values":["{:513}"]}})", "x")).detail(),
              HasSubstr("512 bytes"));
}

}  // namespace
}  // namespace sluice::test
