#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include <sluice/signer.hpp>

#include "store/backend.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

/// Runs `work` on twenty threads at once, and counts the times that it says yes.
int race(const auto& work) {
  std::atomic<int> yes = 0;
  std::latch start(20);
  std::vector<std::jthread> threads(20);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      yes += work();
    });
  }
  threads.clear();
  return yes;
}

Call order(std::string_view user, std::string_view amount = "5", std::string_view key = "k1") {
  return {.ip = ann,
          .user = user,
          .params = {{"amount", amount}},
          .headers = {{"Idempotency-Key", key}}};
}

const Idempotent replaying{.key = "header.Idempotency-Key", .window = 24h, .replay = true};

TEST_P(StoreContract, RacingDuplicatesRunOnce) {
  const auto policy =
      policies.declare({.idempotent = Idempotent{.window = 1h, .message = "twice"}});
  EXPECT_EQ(race([&] { return attempt(policy, Outcome::success, order("ann")) == 200; }), 1);
  EXPECT_EQ(admit(policy, order("ann")).rejection().message, "twice");
  EXPECT_TRUE(admit(policy, order("ann", "6")));
  EXPECT_TRUE(admit(policy, order("bob")));
}

TEST_P(StoreContract, OnlyAFailureOrWorkNeverStartedFreesTheKey) {
  const auto policy = policies.declare({.idempotent = Idempotent{.window = 1h}});
  const auto keeping = policies.declare(
      {.idempotent = Idempotent{.window = 1h, .keep_on_failure = true}}, "keeping");
  const std::vector<std::tuple<Outcome, int, int>> next{{Outcome::success, 409, 409},
                                                        {Outcome::unknown, 409, 409},
                                                        {Outcome::failure, 200, 409},
                                                        {Outcome::not_started, 200, 200}};
  for (const auto& [outcome, usual, kept] : next) {
    const std::string user = std::to_string(static_cast<int>(outcome));
    EXPECT_EQ(attempt(policy, outcome, order(user)) + attempt(keeping, outcome, order(user)), 400);
    EXPECT_EQ(status(admit(policy, order(user))), usual);
    EXPECT_EQ(status(admit(keeping, order(user))), kept);
  }
}

TEST_P(StoreContract, TheWindowRunsFromTheEndOfSlowWork) {
  const auto policy = policies.declare({.idempotent = Idempotent{.window = 50ms}});
  Permit slow = admit(policy);
  elapse(100ms);
  EXPECT_EQ(status(admit(policy)), 409);
  slow.finish(Outcome::success);
  elapse(50ms);
  EXPECT_TRUE(admit(policy));
}

TEST_P(StoreContract, AReplyIsReplayedOnlyForTheSamePayloadAndCaller) {
  const auto policy = policies.declare({.idempotent = replaying});
  Permit first = admit(policy, order("ann"));
  EXPECT_FALSE(admit(policy, order("ann")).rejection().replay);
  const std::string reply("created\0!", 9);
  first.finish(Outcome::success, reply);
  EXPECT_EQ(admit(policy, order("ann", "5", "\"k1\"")).rejection().replay, reply);
  EXPECT_EQ(status(admit(policy, order("ann", "6"))), 422);
  EXPECT_EQ(status(admit(policy, order("ann", "5", ""))), 400);
  EXPECT_TRUE(admit(policy, order("bob")));

  Call anonymous = order("");
  anonymous.headers.push_back({"Cookie", "session=1"});
  admit(policy, anonymous).finish(Outcome::success, "private");
  EXPECT_EQ(admit(policy, anonymous).rejection().replay, "private");
  const Rejection stranger = admit(policy, order("")).rejection();
  EXPECT_EQ(stranger.status(), 409);
  EXPECT_FALSE(stranger.replay);
}

TEST_P(StoreContract, AReplyOverTheCapOrOfUnknownOutcomeIsNotKept) {
  Idempotent small = replaying;
  small.max_reply = 4;
  const auto policy = policies.declare({.idempotent = small});
  admit(policy, order("a")).finish(Outcome::success, "four");
  admit(policy, order("b")).finish(Outcome::success, "fiver");
  admit(policy, order("c")).finish(Outcome::unknown, "500");
  EXPECT_EQ(admit(policy, order("a")).rejection().replay, "four");
  EXPECT_FALSE(admit(policy, order("b")).rejection().replay);
  EXPECT_FALSE(admit(policy, order("c")).rejection().replay);
}

TEST_P(StoreContract, ARefusalAtAnyStepSpendsAndClaimsNothing) {
  const auto policy = policies.declare({.limits = {{.count = 2, .per = 1h}},
                                        .idempotent = Idempotent{.window = 1h},
                                        .lock = Lock{.wait = 0s}});
  Permit holder = admit(policy, order("1"));
  EXPECT_EQ(status(admit(policy, order("1"))), 409);
  EXPECT_EQ(status(admit(policy, order("2"))), 423);
  holder.finish(Outcome::success);
  EXPECT_EQ(attempt(policy, Outcome::success, order("2")), 200);
  EXPECT_EQ(status(admit(policy, order("1"))), 429);
  EXPECT_EQ(status(admit(policy, order("3"))), 429);
  clock->advance(1h);
  EXPECT_TRUE(admit(policy, order("3")));
}

TEST_P(StoreContract, ALockHasOneHolderAndItsFenceRises) {
  const auto policy = policies.declare({.limits = {{.count = 200}}, .lock = Lock{.wait = 1h}});
  std::atomic<int> holders = 0;
  std::atomic<std::int64_t> fence = 0;
  EXPECT_EQ(race([&] {
              int held = 0;
              for (int i = 0; i < 10; ++i) {
                const Permit permit = admit(policy);
                if (!permit) continue;
                held += ++holders == 1 && fence.exchange(permit.fence()) < permit.fence();
                std::this_thread::yield();
                --holders;
              }
              return held;
            }),
            200);
  EXPECT_EQ(status(admit(policy)), 429);
}

TEST_P(StoreContract, LocksOfOneNameMeetAcrossPoliciesAndAreExact) {
  const auto a =
      policies.declare({.lock = Lock{.name = "stock", .key = "param.sku", .wait = 0s}}, "a");
  const auto b =
      policies.declare({.lock = Lock{.name = "stock", .key = "param.item", .wait = 0s}}, "b");
  const Permit held = admit(a, {.params = {{"sku", "x{1}"}}});
  EXPECT_EQ(status(admit(b, {.params = {{"item", "x{1}"}}})), 423);
  EXPECT_EQ(status(admit(b, {.params = {{"item", "X{1}"}}})), 200);
  EXPECT_EQ(status(admit(b, {})), 400);
  const std::array<detail::Applied, 2> both{{{a.get()}, {b.get()}}};
  EXPECT_TRUE(detail::admit_blocking(both, {.params = {{"sku", "7"}, {"item", "7"}}}));
  EXPECT_FALSE(detail::admit_blocking(both, {.params = {{"sku", "8"}, {"item", "x{1}"}}}));
  EXPECT_TRUE(admit(a, {.params = {{"sku", "8"}}}));
}

// The clock stands still, so only a release can wake a waiter.
TEST_P(StoreContract, WaitersAreWokenByAReleaseInTheirOrder) {
  const auto policy = policies.declare({.lock = Lock{.wait = 1s}});
  Permit holder = admit(policy);
  std::vector<std::future<Permit>> waiters;
  for (int i = 1; i <= 4; ++i) {
    waiters.push_back(admit_later(policy));
    ASSERT_TRUE(wait_until([&] { return policy->waiting == i; }));
  }
  for (int i = 0; i < 3; ++i) {
    holder.finish(Outcome::success);
    holder = waiters[i].get();
    ASSERT_TRUE(holder);
  }
  clock->advance(1s);
  EXPECT_EQ(status(waiters[3].get()), 423);
  EXPECT_EQ(policy->waiting, 0);
}

TEST_P(StoreContract, ADuplicateThatWaitsForALockLongerThanTheWindowNeverRuns) {
  const auto policy =
      policies.declare({.idempotent = Idempotent{.window = 20ms}, .lock = Lock{.wait = 1min}});
  Permit holder = admit(policy, order("x"));
  std::vector<std::future<Permit>> waiters;
  for (const char* user : {"ann", "slow", "next", "ann"}) {
    waiters.push_back(admit_later(policy, order(user)));
    // On a cluster the duplicate may meet the claim of the first one's attempt, and be refused now.
    ASSERT_TRUE(wait_until([&] {
      return policy->waiting == std::ssize(waiters) ||
             waiters.back().wait_for(0s) == std::future_status::ready;
    }));
  }
  for (int i = 0; i < 3; ++i) {
    holder.finish(Outcome::success);
    holder = waiters[i].get();
    elapse(20ms);
  }
  holder.finish(Outcome::success);
  EXPECT_EQ(status(waiters[3].get()), 409);
}

TEST_P(StoreContract, AHolderPastItsCapLosesTheLockAndCannotHarmTheNext) {
  Permit stale = admit(policies.declare({.lock = Lock{.lease = 100ms, .max_hold = 100ms}}));
  const auto policy = policies.declare({.lock = Lock{.wait = 0s}});
  EXPECT_FALSE(stale.lost());
  elapse(100ms);
  EXPECT_TRUE(stale.lost());
  const Permit next = admit(policy);
  ASSERT_TRUE(next);
  EXPECT_GT(next.fence(), stale.fence());
  stale.finish(Outcome::success);
  EXPECT_TRUE(stale.lost());
  EXPECT_EQ(status(admit(policy)), 423);
}

TEST_P(StoreContract, AThousandRoundsOfTakingAndDroppingLeaveTheLockFree) {
  const auto policy =
      policies.declare({.lock = Lock{.lease = 1h, .wait = 0s, .max_hold = 24h * 365}});
  for (int round = 0; round < 1000; ++round) {
    const Permit permit = admit(policy);
    ASSERT_TRUE(permit) << round;
    clock->advance(20min);
  }
  EXPECT_TRUE(admit(policy));
}

/// A signed call, which borrows from this.
class Signed {
 public:
  Signed(const Signature& signature, const Clock& clock, std::string_view body = "{}")
      : request_{.method = "POST", .target = "/hook", .body = body, .peer = ann} {
    request_.headers = fields_ = {{"Host", "shop.example"}, {"Content-Type", "application/json"}};
    headers_ = Signer(signature, partner_secret).sign(call(), {.time = clock.wall()});
    for (const SignedHeader& header : headers_) fields_.push_back({header.name, header.value});
    request_.headers = fields_;
  }

  Signed& with_body(std::string_view body) {
    request_.body = body;
    return *this;
  }
  [[nodiscard]] Call call() const { return {.http = &request_}; }

 private:
  std::vector<SignedHeader> headers_;
  std::vector<Field> fields_;
  HttpRequest request_;
};

const Signature by_partner{.scheme = Scheme::rfc9421, .app = "partner"};

TEST_P(StoreContract, RacingCopiesOfASignedCallPassOnceAndABadOneSpendsNoNonce) {
  clock->set_wall(1'800'000'000s);
  const auto policy = policies.declare({.limits = {{.key = "app"}}, .signature = by_partner});
  Signed request(by_partner, *clock);
  EXPECT_EQ(status(admit(policy, request.with_body("[]").call())), 401);
  request.with_body("{}");
  EXPECT_EQ(race([&] { return admit(policy, request.call()).app() == "partner"; }), 1);
  EXPECT_EQ(status(admit(policies.declare({.signature = by_partner}, "another"), request.call())),
            401);
  EXPECT_EQ(admit(policy, Signed(by_partner, *clock).call()).quota()->remaining, 98);
}

TEST_P(StoreContract, ANonceStaysSpentWhenALimitRefusesAndSurvivesAWaitForALock) {
  clock->set_wall(1'800'000'000s);
  const auto policy = policies.declare(
      {.limits = {{.count = 2, .per = 10s}}, .lock = Lock{}, .signature = by_partner});
  Permit holder = admit(policy, Signed(by_partner, *clock).call());
  auto waiter = admit_later(policy, Signed(by_partner, *clock).call());
  ASSERT_TRUE(wait_until([&] { return policy->waiting == 1; }));
  holder.finish(Outcome::success);
  EXPECT_TRUE(waiter.get());

  EXPECT_EQ(status(admit(policy, Signed(by_partner, *clock).call())), 429);
  const Signed refused(by_partner, *clock);
  EXPECT_EQ(status(admit(policy, refused.call())), 429);
  clock->advance(10s);
  EXPECT_EQ(status(admit(policy, refused.call())), 401);
}

TEST_P(StoreContract, ANonceIsKeptForThePolicyThatWouldAcceptItLongest) {
  clock->set_wall(1'800'000'000s);
  const Signature brief{.scheme = Scheme::sha256_params, .app = "partner"};
  const auto patient = policies.declare(
      {.signature = Signature{.scheme = Scheme::sha256_params, .max_age = 1h}}, "patient");
  const Signed request(brief, *clock);
  EXPECT_TRUE(admit(policies.declare({.signature = brief}), request.call()));
  clock->advance(59min);
  EXPECT_EQ(status(admit(patient, request.call())), 401);
}

TEST_P(StoreContract, ABadSignatureSpendsOnlyTheLimitsOnItsAddress) {
  clock->set_wall(1'800'000'000s);
  const auto policy = policies.declare(
      {.limits = {{.key = "ip", .count = 2, .per = 10s}, {.key = "global", .count = 1}},
       .signature = by_partner});
  for (const int expected : {401, 401, 429})
    EXPECT_EQ(status(admit(policy, Signed(by_partner, *clock).with_body("[]").call())), expected);
  clock->advance(10s);
  EXPECT_TRUE(admit(policy, Signed(by_partner, *clock).call()));
}

TEST_P(StoreContract, ADeliveryMayComeAgainUntilItHasSucceeded) {
  const Signature webhook{.scheme = Scheme::stripe, .app = "partner"};
  clock->set_wall(1'800'000'000s);
  const auto policy = policies.declare({.signature = webhook});
  for (const Outcome outcome : {Outcome::failure, Outcome::unknown, Outcome::success}) {
    clock->advance(1s);
    Permit running = admit(policy, Signed(webhook, *clock).call());
    ASSERT_TRUE(running);
    EXPECT_FALSE(admit(policy, Signed(webhook, *clock).call()).rejection().replay);
    running.finish(outcome);
  }
  clock->advance(1h);
  EXPECT_EQ(admit(policy, Signed(webhook, *clock).call()).rejection().replay, "");
  EXPECT_TRUE(admit(policy, Signed(webhook, *clock, R"({"id":2})").call()));
}

}  // namespace
}  // namespace sluice::test
