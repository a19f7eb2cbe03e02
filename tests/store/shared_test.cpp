#include <array>
#include <atomic>
#include <vector>

#include <sluice/signer.hpp>

#include "limiter/random_limits.hpp"
#include "store/backend.hpp"
#include "store/shared/shared_store.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::Group;
using detail::GroupStatus;
using detail::MemoryStore;

/// A store for several nodes that answers at once, counts its groups and fails when told.
class Remote final : public detail::Store {
 public:
  explicit Remote(std::shared_ptr<const Clock> clock)
      : memory_(default_max_keys, std::move(clock)) {}

  std::shared_ptr<const detail::Meter> meter(detail::MeterSpec spec) override {
    return memory_.meter(std::move(spec));
  }
  bool try_execute(Group& /*group*/) override { return false; }
  std::shared_ptr<const detail::ClaimSpace> space(detail::ClaimSpec spec) override {
    return memory_.space(std::move(spec));
  }
  void watch(const detail::ClaimSpace& space, std::string_view key,
             std::function<void()> wake) override {
    memory_.watch(space, key, std::move(wake));
  }
  void execute(Group& group) {
    ++groups;
    group.status = failure;
    if (!is_failure(group.status)) memory_.execute(group);
  }
  void submit(Group& group, std::function<void()> done) override {
    if (before) before();
    execute(group);
    if (after) after();
    done();
  }
  [[nodiscard]] StoreStats stats() const override { return {}; }

  /// What happens while a group is on its way there, and back.
  std::function<void()> before;
  std::function<void()> after;
  std::atomic<int> groups = 0;
  std::atomic<GroupStatus> failure = GroupStatus::applied;

 private:
  MemoryStore memory_;
};

class Nodes : public testing::Test {
 protected:
  /// The policy on a new node.
  Policies::Declared node(const Policy& policy) {
    store = std::make_shared<detail::SharedStore>(
        remote, std::make_shared<MemoryStore>(default_max_keys, clock), clock);
    return Policies(store).declare(policy);
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::shared_ptr<Remote> remote = std::make_shared<Remote>(clock);
  /// The newest node's.
  std::shared_ptr<detail::Store> store;
};

using Fallback = Nodes;

TEST_F(Fallback, GivesNoFreshQuotaToACallerThatThisNodeHasSeen) {
  for (const Algorithm algorithm :
       {Algorithm::sliding_window, Algorithm::fixed_window, Algorithm::token_bucket}) {
    const Policy policy{.limits = {{.count = 5, .per = 1h, .algorithm = algorithm}}};
    const auto here = node(policy);
    const auto there = node(policy);
    remote->failure = GroupStatus::applied;
    EXPECT_EQ(passes(there, 3), 3);
    EXPECT_EQ(passes(here, 1), 1);
    EXPECT_EQ(passes(there, 5, {.ip = bob}), 5);
    EXPECT_EQ(passes(here, 1, {.ip = bob}), 0);
    clock->advance(1s);

    remote->failure = GroupStatus::not_sent;
    EXPECT_EQ(passes(here, 9), 1);
    EXPECT_EQ(passes(here, 9, {.ip = bob}), 0);
    EXPECT_EQ(passes(here, 9, {.ip = "203.0.113.7"}), 5);
    clock->advance(1h);
    EXPECT_EQ(passes(here, 9, {.ip = bob}), 5);
  }
}

TEST_F(Fallback, RemembersAnAdmissionThatReplacedALapsedOne) {
  const Policy policy{.limits = {{.count = 2, .per = 1min}}};
  const auto here = node(policy);
  EXPECT_TRUE(admit(node(policy)));
  clock->advance(50s);
  EXPECT_TRUE(admit(here));
  clock->advance(11s);
  EXPECT_TRUE(admit(here));
  clock->advance(50s);
  remote->failure = GroupStatus::unknown;
  EXPECT_EQ(passes(here, 5), 1);
}

TEST_F(Fallback, FollowsEachPolicysChoice) {
  remote->failure = GroupStatus::not_sent;
  const auto rejecting = node({.limits = {{.count = 1}}, .on_store_error = OnStoreError::reject});
  const auto allowing = Policies(store).declare(
      {.limits = {{.count = 1}}, .on_store_error = OnStoreError::allow}, "allow");
  const auto local = Policies(store).declare({.limits = {{.count = 2}}}, "local");
  EXPECT_EQ(admit(rejecting).rejection().status(), 503);
  EXPECT_EQ(passes(allowing, 5), 5);
  EXPECT_FALSE(admit(allowing).quota());

  const auto both = [](const Policies::Declared& a, const Policies::Declared& b) {
    const std::array<detail::Applied, 2> applied{{{a.get()}, {b.get()}}};
    return detail::admit_blocking(applied, {.ip = ann});
  };
  EXPECT_EQ(both(local, rejecting).rejection().status(), 503);
  EXPECT_EQ(both(allowing, local).quota()->remaining, 1);
  EXPECT_TRUE(both(allowing, local));
  EXPECT_EQ(both(allowing, local).rejection().policy, "local");
  EXPECT_EQ(store->stats().store_errors, 11);
}

TEST_F(Fallback, IsNotForAStoreThatIsOnlyBusy) {
  remote->failure = GroupStatus::overloaded;
  EXPECT_EQ(admit(node({.limits = {{}}})).rejection().status(), 503);
}

TEST_F(Fallback, KeepsBansAndForgetsSuccesses) {
  const auto policy = node({.limits = {{.count = 2, .counts = Counts::failures, .ban = Ban{1h}}}});
  for (int i = 0; i < 5; ++i) {
    attempt(policy, Outcome::failure, {.ip = bob});
    EXPECT_EQ(attempt(policy, Outcome::success), 200);
  }
  clock->advance(2min);
  EXPECT_EQ(attempt(policy, Outcome::success), 200);
  remote->failure = GroupStatus::not_sent;
  EXPECT_EQ(admit(policy, {.ip = bob}).rejection().retry_after, 58min);
  for (const Outcome outcome :
       {Outcome::success, Outcome::success, Outcome::failure, Outcome::failure})
    EXPECT_EQ(attempt(policy, outcome), 200);
  EXPECT_EQ(admit(policy).rejection().retry_after, 1h);
}

TEST_F(Fallback, ClaimsFailUnlessIdempotencySaysOtherwise) {
  remote->failure = GroupStatus::not_sent;
  EXPECT_EQ(status(admit(node({.lock = Lock{}, .on_store_error = OnStoreError::allow}))), 503);
  EXPECT_EQ(status(admit(node({.idempotent = Idempotent{}}))), 503);
  EXPECT_EQ(passes(node({.idempotent = Idempotent{.on_store_error = OnStoreError::allow}}), 3), 3);
  const auto local = node({.idempotent = Idempotent{.on_store_error = OnStoreError::local}});
  EXPECT_EQ(attempt(local, Outcome::failure), 200);
  EXPECT_EQ(passes(local, 3), 1);
}

using RememberedRefusals = Nodes;

TEST_F(RememberedRefusals, KeepAFloodLocalForAQuarterOfASecond) {
  const auto policy = node({.limits = {{.count = 1, .per = 1min}, {.count = 9, .per = 24h}}});
  EXPECT_EQ(passes(policy, 1000), 1);
  clock->advance(250ms - 1us);
  EXPECT_EQ(admit(policy).rejection().retry_after, 1min - 250ms + 1us);
  EXPECT_EQ(remote->groups, 2);
  clock->advance(1us);
  EXPECT_FALSE(admit(policy));
  EXPECT_EQ(remote->groups, 3);
}

TEST_F(RememberedRefusals, EndWithTheWait) {
  for (const Algorithm algorithm : all_algorithms) {
    const auto policy = node({.limits = {{.count = 1, .per = 100ms, .algorithm = algorithm}}});
    EXPECT_EQ(passes(policy, 5), 1);
    clock->advance(100ms - 1us);
    EXPECT_EQ(admit(policy).rejection().retry_after, 1us);
    clock->advance(1us);
    EXPECT_TRUE(admit(policy));
  }
}

TEST_F(RememberedRefusals, EndWithTheWaitThoughTheirAnswerWasSlow) {
  const auto policy = node({.limits = {{.count = 1, .per = 100ms}}});
  EXPECT_TRUE(admit(policy));
  remote->after = [&] { clock->advance(40ms); };
  EXPECT_FALSE(admit(policy));
  clock->advance(60ms);
  EXPECT_TRUE(admit(policy));
}

TEST_F(RememberedRefusals, NeverHideALongerWait) {
  const auto policy = node({.limits = {{.key = "ip", .count = 1, .per = 1min},
                                       {.key = "param.phone", .count = 1, .per = 24h}}});
  EXPECT_TRUE(admit(policy, {.ip = bob, .params = {{"phone", "spent"}}}));
  EXPECT_TRUE(admit(policy, {.ip = ann, .params = {{"phone", "1"}}}));
  EXPECT_EQ(admit(policy, {.ip = ann, .params = {{"phone", "2"}}}).rejection().retry_after, 1min);
  EXPECT_EQ(admit(policy, {.ip = ann, .params = {{"phone", "spent"}}}).rejection().retry_after,
            24h);
  const int before = remote->groups;
  EXPECT_EQ(
      admit(policy, {.ip = "203.0.113.9", .params = {{"phone", "spent"}}}).rejection().retry_after,
      24h);
  EXPECT_EQ(remote->groups, before);
}

TEST_F(RememberedRefusals, AreClearedByAReload) {
  EXPECT_EQ(passes(node({.limits = {{.count = 3}}}), 9), 3);
  EXPECT_EQ(passes(Policies(store).declare({.limits = {{.count = 5}}}), 9), 2);
}

using Nonces = Nodes;

TEST_F(Nonces, AReplayThatStallsUntilItsNonceIsForgottenIsRefusedAndSpendsNothing) {
  clock->set_wall(1'800'000'000s);
  const Signature signature{.scheme = Scheme::sha256_params, .app = "partner"};
  const auto policy = Policies(remote, clock)
                          .declare({.limits = {{.count = 9, .per = 1h}}, .signature = signature});
  const auto send = [&](Duration signed_at, const std::string& nonce) {
    Call call{.ip = ann};
    const auto headers = Signer(signature, partner_secret).sign(call, {signed_at, nonce});
    for (const auto& [name, value] : headers) call.headers.push_back({name, value});
    return admit(policy, call);
  };
  const Duration first = clock->wall();
  EXPECT_TRUE(send(first, "0123456789"));
  clock->advance(59s);
  remote->before = [&] { clock->advance(7s); };
  EXPECT_EQ(status(send(first, "0123456789")), 401);
  EXPECT_EQ(send(clock->wall(), "9876543210").quota().value().remaining, 7);
}

class Leasing : public Nodes {
 protected:
  static Policy leased(Algorithm algorithm, std::int64_t count, Duration per) {
    return {.limits = {{.count = count, .per = per, .algorithm = algorithm, .sync = 100ms}}};
  }

  /// What the remote store has left, by a node that leases nothing and spends nothing.
  std::int64_t remaining(Policy policy) {
    policy.limits[0].sync.reset();
    const auto plan = Policies(remote).declare(policy);
    Group group;
    group.action = detail::Action::look;
    group.charges.push_back(
        {.meter = plan->limits[0].meters.spent.get(), .subject = group.keep(ann)});
    remote->execute(group);
    return quota(plan->limits[0].meters.spent->spec().rule, group.charges[0].reading).remaining;
  }
};

TEST_F(Leasing, DecidesABusyKeyLocally) {
  const auto policy = node(leased(Algorithm::sliding_window, 1'000'000, 1min));
  for (int i = 0; i < 1000; ++i) {
    clock->advance(1ms);
    ASSERT_EQ(passes(policy, 20), 20);
  }
  EXPECT_LT(remote->groups, 100);
}

TEST_F(Leasing, LeasesNothingForAQuietKey) {
  const Policy policy = leased(Algorithm::sliding_window, 1000, 1h);
  const auto here = node(policy);
  for (int i = 1; i <= 20; ++i) {
    EXPECT_TRUE(admit(here));
    EXPECT_EQ(remaining(policy), 1000 - i);
    clock->advance(1s);
  }
}

TEST_F(Leasing, GivesBackWhatWasNotUsedWhenABlockEndsOrTheNodeStops) {
  for (const Algorithm algorithm :
       {Algorithm::sliding_window, Algorithm::fixed_window, Algorithm::token_bucket}) {
    const Policy policy = leased(algorithm, 10'000, 24h);
    auto here = node(policy);
    EXPECT_EQ(passes(here, 500), 500);
    EXPECT_LT(remaining(policy), 9500);
    EXPECT_EQ(admit(here).quota()->remaining, 9499);
    clock->advance(100ms);
    EXPECT_TRUE(wait_until([&] { return remaining(policy) == 9499; }));
    EXPECT_EQ(passes(here, 499), 499);
    here = nullptr;
    EXPECT_EQ(remaining(policy), 9000);
  }
}

TEST_F(Leasing, UnevenLoadUsesTheWholeQuotaAndNoMore) {
  const Policy policy = leased(Algorithm::sliding_window, 5000, 1h);
  const auto busy = node(policy);
  const auto brief = node(policy);
  int passed = passes(brief, 700) + passes(busy, 10'000);
  EXPECT_GT(passed, 5000 - 5000 / 10);
  EXPECT_LT(passed, 5000);
  EXPECT_TRUE(wait_until([&] {
    clock->advance(100ms);
    passed += passes(busy, 1000);
    return passed >= 5000;
  }));
  clock->advance(1s);
  EXPECT_EQ(passed + passes(busy, 100) + passes(brief, 100), 5000);
}

TEST_F(Leasing, ARefusalByAnotherLimitSpendsNoLeasedPermit) {
  Policy policy = leased(Algorithm::sliding_window, 1000, 1h);
  policy.limits.push_back({.key = "param.id", .count = 200});
  auto here = node(policy);
  EXPECT_EQ(passes(here, 900, {.ip = ann, .params = {{"id", "1"}}}), 200);
  here = nullptr;
  EXPECT_EQ(remaining(policy), 800);
}

TEST_F(Leasing, NoFixedWindowAdmitsMoreThanItsCount) {
  const auto policy = node(leased(Algorithm::fixed_window, 1000, 1s));
  EXPECT_TRUE(admit(policy));
  clock->advance(990ms);
  EXPECT_EQ(passes(policy, 300), 300);
  clock->advance(10ms);
  EXPECT_EQ(passes(policy, 2000), 1000);
}

// The stated bound: any span of `per` admits under a tenth of the limit more for each node, and any
// span of `per - sync` no more than the limit.
TEST_F(Leasing, StaysWithinItsBound) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomLimits random(seed);
    const Policy policy = leased(Algorithm::sliding_log, 1000, 1s);
    const std::array nodes{node(policy), node(policy), node(policy)};
    std::vector<Duration> admitted;
    for (int step = 0; step < 300; ++step) {
      clock->advance(random.between(0, 40) * 1ms);
      const int passed = passes(nodes.at(random.between(0, 2)),
                                static_cast<int>(random.between(0, 1) * random.between(0, 200)));
      admitted.insert(admitted.end(), passed, clock->steady());
    }
    ASSERT_GT(admitted.size(), 3000);
    for (std::size_t i = 1000; i < admitted.size(); ++i)
      ASSERT_GT(admitted[i] - admitted[i - 1000], 900ms);
    for (std::size_t i = 1300; i < admitted.size(); ++i)
      ASSERT_GE(admitted[i] - admitted[i - 1300], 1s);
    clock->advance(1min);
  }
}

}  // namespace
}  // namespace sluice::test
