#include <atomic>
#include <csignal>
#include <filesystem>
#include <regex>
#include <stdexcept>

#include <gmock/gmock.h>
#include <sluice/defer.hpp>
#include <sluice/error.hpp>

#include "defer/backlog.hpp"
#include "defer/seal.hpp"
#include "redis/node.hpp"

namespace sluice::test {
namespace {

using namespace std::literals;
using State = Deferred::State;
using testing::HasSubstr;

Policy paced(Duration per, std::string key = "param.id") {
  return {.limits = {{.key = std::move(key), .count = 1, .per = per}},
          .defer = Defer{.secret = std::string(32, 's')}};
}

Call call_of(std::string_view id) {
  return {.ip = "203.0.113.5", .user = "ann", .params = {{"id", id}}};
}

/// Submits until the limit is reached, however slow the machine is.
std::string defer_one(Deferrer& deferrer, std::string_view id = "1") {
  for (int i = 0; i < 100; ++i) {
    Submission submission = deferrer.submit(call_of(id), "payload");
    if (!submission.permit) return submission.id;
    submission.permit.finish(Outcome::success);
  }
  return "";
}

bool reaches(Deferrer& deferrer, const std::string& id, State state) {
  return wait_until([&] { return deferrer.find(id).call.value_or(Deferred{}).state == state; });
}

DeliveryResult succeed(const Delivery& /*delivery*/) { return {Outcome::success, 201}; }

TEST(Defer, DeliversEachCallOnceInOrderOnEveryTopology) {
  for (const StoreOptions& store : {store_at(shared<RedisServer>().url()),
                                    shared<SentinelSet>().store(), shared<Cluster>().store()}) {
    std::mutex mutex;
    std::vector<std::string> done;
    const auto record = [&](std::string_view payload) {
      const std::lock_guard lock(mutex);
      done.emplace_back(payload);
    };
    const auto deliver = [&](const Delivery& delivery) {
      EXPECT_EQ(delivery.call.user, "ann");
      EXPECT_EQ(delivery.call.ip, "203.0.113.5");
      record(delivery.payload);
      return succeed(delivery);
    };
    Node first(store);
    Node second(store);
    Deferrer one(first.guard(paced(300ms)), deliver);
    Deferrer other(second.guard(paced(300ms)), deliver);
    std::vector<std::string> sent;
    std::string last;
    for (int deferred = 0; deferred < 5;) {
      const std::string& payload = sent.emplace_back(std::to_string(sent.size()) + ":\0\xff"s);
      const Submission submission = (sent.size() % 2 ? one : other).submit(call_of("1"), payload);
      if (submission.permit) {
        record(payload);
        continue;
      }
      ASSERT_THAT(last = submission.id, testing::SizeIs(32));
      ++deferred;
    }
    ASSERT_TRUE(reaches(one, last, State::delivered));
    EXPECT_EQ(other.find(last).call.value().status, 201);
    const std::lock_guard lock(mutex);
    EXPECT_EQ(done, sent);
  }
}

TEST(Defer, OneCallersLongWaitBlocksNoOther) {
  Node node(store_at(shared<RedisServer>().url()));
  Policy policy = paced(200ms, "global");
  policy.limits.push_back({.key = "param.id", .count = 1, .per = 30min});
  Deferrer deferrer(node.guard(policy), succeed);
  const std::string slow = defer_one(deferrer, "slow");
  for (int i = 0; i < 100; ++i) {
    const Submission quick = deferrer.submit(call_of(std::to_string(i)), "");
    if (quick.permit) continue;
    EXPECT_TRUE(reaches(deferrer, quick.id, State::delivered));
    EXPECT_EQ(deferrer.find(slow).call.value().state, State::queued);
    return;
  }
  FAIL() << "nothing was deferred";
}

TEST(Defer, AFloodOfNewCallersDoesNotStarveTheBacklog) {
  Node node(store_at(shared<RedisServer>().url()));
  Policy policy = paced(200ms, "global");
  policy.limits.push_back({.key = "param.id", .count = 1000, .per = 1min});
  policy.defer->max_backlog = 5;
  Deferrer deferrer(node.guard(policy), succeed);
  const std::string id = defer_one(deferrer);
  int caller = 1;
  EXPECT_TRUE(wait_until([&] {
    (void)deferrer.submit(call_of(std::to_string(++caller)), "");
    return deferrer.find(id).call.value().state == State::delivered;
  }));
}

TEST(Defer, AFullBacklogOrAFailedRedisGivesThePlainRefusal) {
  RedisServer redis;
  const StoreOptions store = store_at(redis.url());
  Node node(store);
  Policy policy = paced(30min);
  policy.defer->max_backlog = 2;
  policy.defer->max_bytes = 1000;
  Deferrer deferrer(node.guard(policy), succeed);
  const auto is_refused = [&](const std::string& payload) {
    const Submission submission = deferrer.submit(call_of("1"), payload);
    return submission.id.empty() && submission.permit.rejection().status() == 429;
  };
  const std::string id = defer_one(deferrer);
  EXPECT_TRUE(is_refused(std::string(1000, 'x')));
  EXPECT_FALSE(is_refused(""));
  EXPECT_TRUE(is_refused(""));
  EXPECT_TRUE(DeferredCalls(store, "policy", *policy.defer).drop(id));
  EXPECT_EQ(deferrer.find(id).call.value().state, State::dropped);
  EXPECT_FALSE(is_refused(std::string(800, 'x')));
  redis.kill();
  EXPECT_TRUE(wait_until([&] { return is_refused(""); }));
  EXPECT_FALSE(deferrer.find(id).is_answered);
}

TEST(Defer, ACallThatMayHaveBeenStoredIsNotCalledRefused) {
  RedisServer redis;
  StoreOptions store = store_at(redis.url());
  store.timeout = 1s;
  Node node(store);
  Deferrer deferrer(node.guard(paced(30min)), succeed);
  ASSERT_NE(defer_one(deferrer), "");
  deferrer.stop();
  ASSERT_TRUE(wait_until([&] { return deferrer.stopped(); }));
  redis.signal(SIGSTOP);
  const Submission submission = deferrer.submit(call_of("1"), "");
  redis.signal(SIGCONT);
  EXPECT_EQ(submission.id, "");
  const Rejection& rejection = submission.permit.rejection();
  ASSERT_EQ(rejection.status(), 504);
  const std::string id = rejection.message.substr(rejection.message.rfind(' ') + 1);
  EXPECT_TRUE(wait_until([&] { return deferrer.find(id).call.has_value(); }));
}

TEST(Defer, LeavesADemotedServerToLookForItsSuccessor) {
  const RedisServer redis;
  Node node(store_at(redis.url()));
  Deferrer deferrer(node.guard(paced(30min)), succeed);
  const std::string id = defer_one(deferrer);
  redis.ask({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  // A replica would go on answering reads.
  EXPECT_TRUE(wait_until([&] { return !deferrer.find(id).is_answered; }));
  redis.ask({"REPLICAOF", "NO", "ONE"});
  EXPECT_TRUE(wait_until([&] { return deferrer.find(id).call.has_value(); }));
}

TEST(Defer, AWaitPastMaxAgeOrACountOfFailuresIsNotDeferred) {
  Node node(store_at(shared<RedisServer>().url()));
  Deferrer daily(node.guard(paced(24h), "daily"), succeed);
  EXPECT_EQ(defer_one(daily), "");
  Policy login = paced(1min);
  login.limits.push_back({.key = "ip", .count = 1, .per = 1min, .counts = Counts::successes});
  Deferrer counting(node.guard(login, "login"), succeed);
  EXPECT_EQ(defer_one(counting), "");
}

TEST(Defer, ADeliveryWaitsForACountOfSuccesses) {
  Node node(store_at(shared<RedisServer>().url()));
  Policy policy = paced(200ms);
  policy.limits.push_back({.key = "ip", .count = 2, .per = 2s, .counts = Counts::successes});
  Deferrer idle(node.guard(policy), succeed);
  idle.stop();
  (void)defer_one(idle);
  const std::string last = defer_one(idle);
  if (last.empty()) GTEST_SKIP() << "too slow to defer two calls before the count was reached";
  Deferrer deferrer(node.guard(policy), succeed);
  EXPECT_TRUE(reaches(deferrer, last, State::delivered));
}

TEST(Defer, AnIdlePolicyHasOneThreadAndABusyOneDeliversInParallel) {
  Node node(store_at(shared<RedisServer>().url()));
  const Guard guard = node.guard(paced(200ms));
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  std::atomic<int> under_way = 0;
  const auto before = threads();
  Deferrer deferrer(guard, [&](const Delivery& delivery) {
    ++under_way;
    EXPECT_TRUE(wait_until([&] { return under_way == 3; }));
    return succeed(delivery);
  });
  // The backlog's connection has threads of its own.
  EXPECT_LT(threads() - before, 5);
  std::string last;
  for (const char* id : {"1", "2", "3"}) last = defer_one(deferrer, id);
  EXPECT_TRUE(reaches(deferrer, last, State::delivered));
}

TEST(Defer, AnUnknownOutcomeIsSetAsideUntilTheOperatorRetries) {
  const StoreOptions store = store_at(shared<RedisServer>().url());
  Node node(store);
  const Policy policy = paced(200ms);
  std::atomic<int> attempts = 0;
  Deferrer deferrer(node.guard(policy), [&](const Delivery& delivery) {
    if (++attempts == 1) throw std::runtime_error("timed out");
    return succeed(delivery);
  });
  const std::string id = defer_one(deferrer);
  ASSERT_TRUE(reaches(deferrer, id, State::set_aside));
  EXPECT_TRUE(node.logs(id));
  EXPECT_EQ(attempts, 1);
  DeferredCalls calls(store, "policy", *policy.defer);
  EXPECT_EQ(calls.list().at(0).id, id);
  EXPECT_TRUE(calls.retry(id));
  EXPECT_TRUE(reaches(deferrer, id, State::delivered));
  EXPECT_FALSE(calls.retry(id));
  EXPECT_TRUE(calls.list().empty());
}

TEST(Defer, WhatWasNotSentOrIsSafeToRepeatIsTriedAgain) {
  for (const Outcome first : {Outcome::not_started, Outcome::unknown}) {
    Node node(store_at(shared<RedisServer>().url()));
    Policy policy = paced(200ms);
    policy.defer->repeat_safe = first == Outcome::unknown;
    std::atomic<int> attempts = 0;
    Deferrer deferrer(node.guard(policy), [&](const Delivery&) {
      return DeliveryResult{++attempts == 1 ? first : Outcome::success};
    });
    EXPECT_TRUE(reaches(deferrer, defer_one(deferrer), State::delivered));
    EXPECT_EQ(attempts, 2);
  }
}

TEST(Defer, ACallThatCannotBeSentExpires) {
  Node node(store_at(shared<RedisServer>().url()));
  Policy policy = paced(200ms);
  policy.defer->max_age = 1s;
  Deferrer deferrer(node.guard(policy),
                    [](const Delivery&) { return DeliveryResult{Outcome::not_started}; });
  const std::string id = defer_one(deferrer);
  EXPECT_TRUE(reaches(deferrer, id, State::expired));
  EXPECT_TRUE(node.logs(id + " has expired"));
}

TEST(Defer, ADuplicateIsRefusedAtItsDelivery) {
  Node node(store_at(shared<RedisServer>().url()));
  Policy policy = paced(200ms, "global");
  policy.idempotent = Idempotent{.key = "param.id"};
  Deferrer deferrer(node.guard(policy), succeed);
  std::string id;
  for (int i = 0; i < 100 && id.empty(); ++i) id = defer_one(deferrer, std::to_string(i));
  ASSERT_TRUE(reaches(deferrer, id, State::refused));
  EXPECT_EQ(deferrer.find(id).call.value().status, 409);
  EXPECT_TRUE(node.logs(id + " is refused"));
}

TEST(Defer, ACallThatACrashedNodeTookButNeverSentIsDelivered) {
  const StoreOptions store = store_at(shared<RedisServer>().url());
  Policy policy = paced(200ms);
  policy.defer->lease = 1s;
  Node node(store);
  Deferrer crashed(node.guard(policy), succeed);
  crashed.stop();
  const std::string id = defer_one(crashed);
  detail::Backlog backlog(store, "policy", *policy.defer);
  ASSERT_TRUE(wait_until([&] { return backlog.run({"take", "gone"}).parts.size() > 2; }));
  Deferrer survivor(node.guard(policy), succeed);
  EXPECT_TRUE(reaches(survivor, id, State::delivered));
  EXPECT_EQ(backlog.run({"begin", id, "gone"}).number(), 0);
}

TEST(Defer, ASealOpensOnlyWithItsSecretPolicyAndId) {
  const Defer old{.secret = std::string(32, 'a')};
  const Defer fresh{.secret = std::string(32, 'b')};
  std::string sealed = detail::Seal("sms", old).close("1", "token").value();
  const detail::Seal rotated("sms", {.secret = fresh.secret, .other_secret = old.secret});
  EXPECT_EQ(rotated.open("1", sealed), "token");
  EXPECT_FALSE(rotated.open("2", sealed));
  EXPECT_FALSE(rotated.open("1", "short"));
  EXPECT_FALSE(detail::Seal("mail", old).open("1", sealed));
  EXPECT_FALSE(detail::Seal("sms", fresh).open("1", sealed));
  sealed[0] ^= 1;
  EXPECT_FALSE(rotated.open("1", sealed));
}

TEST(Defer, TheDocumentedCommandsAreEnoughForAnAclUser) {
  const RedisServer redis;
  StoreOptions store = store_at("redis://sluice:pw@" + redis.address());
  std::vector<std::string> grant{"ACL", "SETUSER", "sluice",
                                 "on",  ">pw",     "~" + store.prefix + ":*"};
  const std::regex permission(R"( (\+[a-z|]+))");
  for (const char* page : {"/docs/redis.md", "/docs/defer.md"}) {
    const std::string text = read_file(std::string(SLUICE_SOURCE_DIR) + page);
    for (std::sregex_iterator at(text.begin(), text.end(), permission), end; at != end; ++at)
      grant.push_back((*at)[1]);
  }
  ASSERT_EQ(redis.ask_one(grant), "OK");
  Node node(store);
  Deferrer deferrer(node.guard(paced(200ms)), succeed);
  EXPECT_TRUE(reaches(deferrer, defer_one(deferrer), State::delivered));
  EXPECT_TRUE(DeferredCalls(store, "policy", {}).list().empty());
}

TEST(Defer, WhatCannotWorkIsRejectedAtLoad) {
  const auto error = [](const std::string& store, const std::string& policy) -> std::string {
    try {
      (void)parse_rules(store + "policies: { sms: { match: /sms, " + policy + " } }");
      return "";
    } catch (const ConfigError& mistake) {
      return mistake.what();
    }
  };
  const std::string redis = "store: { redis: 'redis://127.0.0.1:1' }\n";
  const std::string secret(32, 's');
  const std::string defer = "defer: { secret: " + secret + " }";
  const std::string limits = "limits: [{ key: global, count: 1, per: 1s }], ";
  EXPECT_EQ(error(redis, limits + defer), "");
  EXPECT_THAT(error("", limits + defer), HasSubstr("needs Redis"));
  EXPECT_THAT(error(redis, "lock: { key: global }, " + defer), HasSubstr("needs a limit"));
  EXPECT_THAT(error(redis, limits + "defer: { secret: short }"), HasSubstr("32 bytes"));
  EXPECT_THAT(error(redis, "limits: [{ key: param.id, count: 1, per: 1s, ban: 1m }], " + defer),
              HasSubstr("would punish"));
  EXPECT_THAT(error(redis + "apps: { hub: { secrets: [" + secret + "] } }\n",
                    limits + "signature: { scheme: github, app: hub }, " + defer),
              HasSubstr("would be stale"));
}

}  // namespace
}  // namespace sluice::test
