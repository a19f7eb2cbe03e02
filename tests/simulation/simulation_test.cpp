#include "simulation/simulation.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sluice::simulation {
namespace {

using detail::Action;
using detail::ClaimKind;
using detail::Group;
using detail::GroupStatus;
using detail::Store;
using testing::HasSubstr;

constexpr std::uint64_t quick_seeds = SLUICE_QUICK_SEEDS;

TEST(Simulation, KeepsEveryPromiseUnderEveryFault) {
  decltype(History::faults) faults{};
  std::array<std::int64_t, promises.size()> cases{};
  for (std::uint64_t seed = 1; seed <= quick_seeds; ++seed) {
    const History history = simulate(seed);
    for (std::size_t i = 0; i < faults.size(); ++i) faults[i] += history.faults[i];
    for (std::size_t i = 0; i < promises.size(); ++i) {
      const Verdict verdict = promises[i].check(history);
      ASSERT_FALSE(verdict.violation) << report(seed, promises[i], *verdict.violation);
      cases[i] += verdict.cases;
    }
  }
  EXPECT_THAT(faults, testing::Each(testing::Gt(0)));
  EXPECT_THAT(cases, testing::Each(testing::Gt(50)));
}

TEST(Simulation, KeepsThemOnSeedsThatOnceBrokeOne) {
  constexpr std::array seeds{
      20341, 34345,                       // A refund gave up to a microsecond too much.
      24390,                              // A turn moved when its key left an overflow counter.
      57219, 58360,                       // Give-backs overlap in a chain.
      50250, 72826, 76539, 79627, 97049,  // A refusal is remembered while nodes' rules differ.
      64826,                              // Two calls in line for a lock each strike.
  };
  for (const std::uint64_t seed : seeds) {
    const History history = simulate(seed);
    for (const auto& promise : promises) {
      const Verdict verdict = promise.check(history);
      EXPECT_FALSE(verdict.violation) << report(seed, promise, *verdict.violation);
    }
  }
}

TEST(Simulation, ASeedRunsTheSameWhateverRanBeforeAndWhetherOrNotItIsTold) {
  std::vector<std::uint64_t> digests;
  digests.reserve(quick_seeds / 10);
  for (std::uint64_t seed = 0; seed < quick_seeds / 10; ++seed)
    digests.push_back(simulate(seed).digest());
  for (std::uint64_t seed = digests.size(); seed-- > 0;)
    EXPECT_EQ(simulate(seed, {}, true).digest(), digests[seed]) << seed;
  EXPECT_NE(digests[0], digests[1]);
}

/// A bug, as what a store does in place of its duty.
struct Bug {
  const char* name;
  std::size_t promise;
  /// Part of what the checker must say.
  const char* finding;
  /// Whether a run could show it, which spares the others.
  bool (*suits)(const Scenario&, const Policy& main);
  void (*submit)(Store& sound, Group& group, const std::function<void()>& done) = nullptr;
  void (*prepare)(detail::MeterSpec& spec) = nullptr;
  bool is_in_link = false;
};

void PrintTo(const Bug& bug, std::ostream* out) { *out << bug.name; }

class Buggy final : public Store {
 public:
  Buggy(std::shared_ptr<Store> sound, const Bug& bug) : sound_(std::move(sound)), bug_(bug) {}

  std::shared_ptr<const detail::Meter> meter(detail::MeterSpec spec) override {
    if (bug_.prepare != nullptr) bug_.prepare(spec);
    return sound_->meter(std::move(spec));
  }
  std::shared_ptr<const detail::ClaimSpace> space(detail::ClaimSpec spec) override {
    return sound_->space(std::move(spec));
  }
  bool try_execute(Group& /*group*/) override { return false; }
  void submit(Group& group, std::function<void()> done) override {
    if (bug_.submit != nullptr) return bug_.submit(*sound_, group, done);
    sound_->settle(group, std::move(done));
  }
  void watch(const detail::ClaimSpace& space, std::string_view key,
             std::function<void()> wake) override {
    sound_->watch(space, key, std::move(wake));
  }
  [[nodiscard]] StoreStats stats() const override { return sound_->stats(); }

 private:
  std::shared_ptr<Store> sound_;
  const Bug& bug_;
};

template <Algorithm Wanted>
bool uses(const Scenario& /*scenario*/, const Policy& main) {
  return !main.limits.empty() && main.limits[0].algorithm == Wanted;
}
bool leases(const Scenario& /*scenario*/, const Policy& main) {
  return !main.limits.empty() && main.limits[0].sync;
}
bool limits(const Scenario& /*scenario*/, const Policy& main) { return !main.limits.empty(); }
bool bans(const Scenario& /*scenario*/, const Policy& main) {
  return !main.limits.empty() && main.limits[0].ban;
}
bool locks(const Scenario& /*scenario*/, const Policy& main) { return main.lock.has_value(); }
bool signs(const Scenario& scenario, const Policy& main) {
  return main.signature && scenario.has_node_steps;
}
bool works_long(const Scenario& scenario, const Policy& main) {
  return main.idempotent && scenario.longest_work > 30 * second;
}
bool floods(const Scenario& scenario, const Policy& /*main*/) {
  return scenario.max_keys < default_max_keys;
}
bool floods_beside_claims(const Scenario& scenario, const Policy& main) {
  return scenario.has_room_to_share && (main.lock || main.idempotent);
}
bool loses_messages(const Scenario& scenario, const Policy& main) {
  return scenario.message_faults > 0 && !main.lock;
}

void admit_one_more(detail::MeterSpec& spec) {
  if (auto* window = std::get_if<detail::WindowRule>(&spec.rule)) ++window->count;
  if (auto* pace = std::get_if<detail::PaceRule>(&spec.rule))
    *pace = {pace->count, pace->per, pace->burst + 1, pace->max_wait};
}

void charge_half_of_a_block(Store& sound, Group& group, const std::function<void()>& done) {
  const auto half = copy_of(group);
  if (group.charges.size() != 1 || group.charges[0].cost < 2) return sound.settle(group, done);
  half->charges[0].cost /= 2;
  sound.settle(*half, [] {});
  group.status = half->status;
  group.charges[0].reading = half->charges[0].reading;
  done();
}

void refund_twice(Store& sound, Group& group, const std::function<void()>& done) {
  if (group.action == Action::refund) sound.settle(group, [] {});
  sound.settle(group, done);
}

template <ClaimKind Kind, Micros Early>
void lapse_early(Store& sound, Group& group, const std::function<void()>& done) {
  const auto claims = group.claims;
  for (detail::Claim& claim : group.claims) {
    if (claim.space->spec().kind == Kind) claim.lifetime -= std::min(Early, claim.lifetime - 1);
  }
  sound.settle(group, [] {});
  for (std::size_t i = 0; i < claims.size(); ++i) group.claims[i].lifetime = claims[i].lifetime;
  done();
}

void release_for_anyone(Store& sound, Group& group, const std::function<void()>& done) {
  for (detail::Claim& claim : group.claims) {
    if (group.action == Action::refund) claim.owner = detail::any_owner;
  }
  sound.settle(group, done);
}

void ignore_renewals(Store& sound, Group& group, const std::function<void()>& done) {
  if (group.action != Action::renew || group.view(group.claims[0].record) != "r")
    return sound.settle(group, done);
  group.status = GroupStatus::applied;
  done();
}

void fence_by_the_second(Store& sound, Group& group, const std::function<void()>& done) {
  sound.settle(group, [] {});
  for (detail::Claim& claim : group.claims) claim.fence -= claim.fence % second;
  done();
}

void round_waits_down(Store& sound, Group& group, const std::function<void()>& done) {
  sound.settle(group, [] {});
  for (detail::Charge& charge : group.charges)
    charge.reading.time -= !charge.reading.fits && charge.reading.time > 1 ? 1 : 0;
  done();
}

void forget_once_crowded(Store& sound, Group& group, const std::function<void()>& done) {
  if (group.action == Action::spend && sound.stats().keys * 2 >= sound.stats().max_keys) {
    const auto eviction = copy_of(group);
    eviction->action = Action::reset;
    eviction->claims.clear();
    sound.settle(*eviction, [] {});
  }
  sound.settle(group, done);
}

void refuse_claims_once_crowded(Store& sound, Group& group, const std::function<void()>& done) {
  if (group.action != Action::spend || group.claims.empty() ||
      sound.stats().keys * 4 < sound.stats().max_keys * 3)
    return sound.settle(group, done);
  group.status = GroupStatus::overloaded;
  done();
}

void keep_for_ever(detail::MeterSpec& spec) {
  if (auto* window = std::get_if<detail::WindowRule>(&spec.rule)) window->per *= 100'000;
}

void halve_bans(detail::MeterSpec& spec) {
  if (auto* ban = std::get_if<detail::BanRule>(&spec.rule)) ban->first /= 2;
}

void wait_for_ever(Store& sound, Group& group, const std::function<void()>& done) {
  sound.settle(group, [&group, done] {
    if (group.action != Action::spend || group.status != GroupStatus::unknown) done();
  });
}

template <Action Resent>
void resend(Store& sound, Group& group, const std::function<void()>& done) {
  sound.settle(group, [&sound, &group, done] {
    const bool is_resent = group.action == Resent && group.status == GroupStatus::unknown;
    is_resent ? sound.settle(group, done) : done();
  });
}

constexpr std::array bugs = std::to_array<Bug>({
    {"ALogAdmitsOneMore", 0, "permits", uses<Algorithm::sliding_log>, nullptr, admit_one_more},
    {"AFixedWindowAdmitsOneMore", 0, "permits", uses<Algorithm::fixed_window>, nullptr,
     admit_one_more},
    {"ABucketHoldsOneMore", 0, "permits", uses<Algorithm::token_bucket>, nullptr, admit_one_more},
    {"LeasedPermitsAreUndercounted", 0, "permits", leases, charge_half_of_a_block},
    {"ARefundCountsTwice", 0, "permits", uses<Algorithm::token_bucket>, refund_twice},
    {"ANonceIsKeptWithoutMargin", 1, "one nonce", signs, lapse_early<ClaimKind::nonce, 5 * second>},
    {"ALeaseLapsesEarly", 1, "one lock", locks, lapse_early<ClaimKind::lock, 50 * millisecond>},
    {"AnyoneMayRelease", 1, "one lock", locks, release_for_anyone},
    {"RunningWorkIsNotRenewed", 1, "one idempotency key", works_long, ignore_renewals},
    {"FencesRepeat", 1, "fences", locks, fence_by_the_second},
    {"AWaitIsOneMicrosecondShort", 2, "429 again", limits, round_waits_down},
    {"ACrowdedTableEvicts", 3, "in a small table", floods, forget_once_crowded},
    {"AFloodTakesAllTheRoom", 3, "no room", floods_beside_claims, refuse_claims_once_crowded},
    {"KeysNeverLapse", 3, "outlived", uses<Algorithm::sliding_log>, nullptr, keep_for_ever},
    {"ABanEndsEarly", 3, "passed the ban", bans, nullptr, halve_bans},
    {"ALostReplyIsAwaitedForEver", 3, "too long", loses_messages, wait_for_ever, nullptr, true},
    {"ASpendingIsResent", 4, "repeats", loses_messages, resend<Action::spend>, nullptr, true},
    {"ARefundIsResent", 4, "repeats", loses_messages, resend<Action::refund>, nullptr, true},
});

class PlantedBug : public testing::TestWithParam<Bug> {};

TEST_P(PlantedBug, IsCaughtAndToldWithItsSeed) {
  const Bug& bug = GetParam();
  const Promise& promise = promises[bug.promise];
  Sabotage sabotage;
  (bug.is_in_link ? sabotage.link : sabotage.store) = [&](std::shared_ptr<Store> sound) {
    return std::make_shared<Buggy>(std::move(sound), bug);
  };
  for (std::uint64_t seed = 1; seed <= 2000; ++seed) {
    Dice dice(seed);
    const Scenario scenario = draw_scenario(dice);
    if (!scenario.is_shared || !bug.suits(scenario, scenario.versions[0].policies.at("main")))
      continue;
    const auto violation = promise.check(simulate(seed, sabotage)).violation;
    if (!violation) continue;
    EXPECT_THAT(violation->what, HasSubstr(bug.finding));
    EXPECT_FALSE(promise.check(simulate(seed)).violation) << "it is not the bug that was caught";
    EXPECT_THAT(report(seed, promise, *violation, sabotage),
                testing::AllOf(HasSubstr(" asks node "), HasSubstr(violation->what),
                               HasSubstr(fmt::format("simulate --replay {}\n", seed))));
    return;
  }
  FAIL() << "no seed shows it";
}

INSTANTIATE_TEST_SUITE_P(Simulation, PlantedBug, testing::ValuesIn(bugs),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace sluice::simulation
