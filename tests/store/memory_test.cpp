#include <malloc.h>

#include <atomic>
#include <future>
#include <ranges>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <sluice/limiter.hpp>

#include "store/backend.hpp"
#include "store/groups.hpp"
#include "store/key_list.hpp"
#include "store/memory/memory_store.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::MemoryStore;

INSTANTIATE_TEST_SUITE_P(Memory, StoreContract,
                         testing::Values(Backend{"memory", [](std::shared_ptr<const Clock> clock) {
                                                   return std::make_shared<MemoryStore>(
                                                       default_max_keys, std::move(clock));
                                                 }}));

class FullTable : public testing::TestWithParam<Algorithm> {
 protected:
  Policies::Declared declare(std::string_view name, Duration per) {
    return policies.declare(
        {.limits = {{.key = "param.id", .count = 1, .per = per, .algorithm = GetParam()}}}, name);
  }

  static bool pass(const Policies::Declared& policy, int id) {
    return static_cast<bool>(admit(policy, {.params = {{"id", std::to_string(id)}}}));
  }

  /// How many of the ids from `first` on pass.
  static int flood(const Policies::Declared& policy, int first, int count) {
    int passed = 0;
    for (int id = first; id < first + count; ++id) passed += pass(policy, id);
    return passed;
  }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::shared_ptr<MemoryStore> store = std::make_shared<MemoryStore>(1000, clock);
  Policies policies{store};
};

TEST_P(FullTable, ForgivesNobody) {
  const auto policy = declare("sms", 1min);
  EXPECT_EQ(flood(policy, 0, 1000), 1000);
  EXPECT_EQ(store->stats().overflowed, 0);
  const int shared = flood(policy, 1000, 5000);
  EXPECT_GT(shared, 1000);
  EXPECT_EQ(store->stats().overflowed, shared);
  EXPECT_EQ(store->stats().keys, 1000);
  EXPECT_EQ(flood(policy, 0, 6000), 0);
}

TEST_P(FullTable, KeepsMemoryFlat) {
  const auto policy = declare("sms", 1min);
  flood(policy, 0, 20'000);
  const std::size_t before = mallinfo2().uordblks;
  flood(policy, 20'000, 40'000);
  EXPECT_LE(mallinfo2().uordblks, before + 16'384);
}

TEST_P(FullTable, RemembersOverflowSpendingWhenRoomAppears) {
  const auto policy = declare("sms", 1min);
  flood(policy, 0, 1000);
  clock->advance(50s);
  EXPECT_GT(flood(policy, 1000, 100), 50);
  clock->advance(10s);
  store->sweep();
  EXPECT_EQ(store->stats().keys, 0);
  EXPECT_EQ(flood(policy, 1000, 100), 0);
  clock->advance(50s);
  EXPECT_EQ(flood(policy, 1000, 100), 100);
}

TEST_P(FullTable, AKeyThatLeavesTheOverflowTakesItsSpendingAlong) {
  const auto policy = policies.declare(
      {.limits = {{.key = "param.id", .count = 3, .per = 1h, .algorithm = GetParam()}}});
  flood(policy, 0, 1000);
  clock->advance(59min);
  flood(policy, 1000, 1);
  clock->advance(1min);
  store->sweep();
  EXPECT_EQ(passes(policy, 5, {.params = {{"id", "1000"}}}), 2);
}

TEST_P(FullTable, AFloodOnOnePolicyLeavesRoomForAnother) {
  const auto flooded = declare("flooded", 1min);
  const auto quiet = declare("quiet", 1min);
  flood(flooded, 0, 20'000);
  const auto overflowed = store->stats().overflowed;
  EXPECT_EQ(flood(quiet, 0, 250), 250);
  EXPECT_EQ(store->stats().overflowed, overflowed);
}

TEST_P(FullTable, ARefusalTakesNoKey) {
  const auto policy = policies.declare(
      {.limits = {{.key = "global", .count = 1}, {.key = "param.id", .algorithm = GetParam()}}});
  EXPECT_EQ(flood(policy, 0, 500), 1);
  EXPECT_EQ(store->stats().keys, 2);
}

TEST_P(FullTable, ALimitThatIsRemovedAndRestoredKeepsItsCounts) {
  EXPECT_TRUE(pass(declare("sms", 1min), 1));
  store->sweep();
  EXPECT_FALSE(pass(declare("sms", 1min), 1));
  clock->advance(1min);
  store->sweep();
  EXPECT_EQ(flood(declare("other", 1min), 0, 1000), 1000) << "the old policy still holds a share";
}

TEST_P(FullTable, SweepingBesideRequestsForgivesNobody) {
  const auto policy = declare("sms", 1min);
  std::jthread sweeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) store->sweep();
  });
  for (int round = 0; round < 10; ++round) {
    EXPECT_GT(flood(policy, round * 300, 1500), 0);
    clock->advance(59s);
    EXPECT_EQ(flood(policy, round * 300, 1500), 0);
    clock->advance(1s);
  }
}

TEST_P(FullTable, ANewClaimFailsAndNoOldOneIsDropped) {
  const auto policy =
      policies.declare({.limits = {{.key = "global", .count = 2000, .algorithm = GetParam()}},
                        .idempotent = Idempotent{.window = 1h}});
  EXPECT_EQ(flood(policy, 0, 3000), 999);
  EXPECT_EQ(status(admit(policy, {.params = {{"id", "0"}}})), 409);
  EXPECT_EQ(status(admit(policy, {.params = {{"id", "new"}}})), 503);
  clock->advance(1h);
  store->sweep();
  EXPECT_EQ(store->stats().keys, 0);
}

INSTANTIATE_TEST_SUITE_P(Kernels, FullTable,
                         testing::Values(Algorithm::sliding_window, Algorithm::token_bucket));

TEST(MemoryStore, ReclaimsLapsedKeysWithNoRequest) {
  const auto clock = std::make_shared<ManualClock>();
  KeyedLimiter limiter({.count = 1, .per = 1min}, {.clock = clock});
  for (int key = 0; key < 5000; ++key) EXPECT_TRUE(limiter.try_acquire(std::to_string(key)));
  clock->advance(30s);
  EXPECT_TRUE(limiter.try_acquire("live"));
  clock->advance(30s);
  for (int tries = 0; tries < 6000 && limiter.stats().keys > 1; ++tries)
    std::this_thread::sleep_for(10ms);
  EXPECT_EQ(limiter.stats().keys, 1);
  EXPECT_FALSE(limiter.try_acquire("live"));
}

TEST(MemoryStore, SaysWhenItIsFull) {
  std::promise<std::string> line;
  const auto clock = std::make_shared<ManualClock>();
  const Policies policies(std::make_shared<MemoryStore>(
      1, clock, [&](LogLevel, std::string_view text) { line.set_value(std::string(text)); }));
  const auto policy = policies.declare({.limits = {{}}});
  EXPECT_TRUE(admit(policy, {.ip = ann}));
  EXPECT_TRUE(admit(policy, {.ip = bob}));
  EXPECT_NE(line.get_future().get().find("raise store.max_keys"), std::string::npos);
}

TEST(MemoryStore, GroupsThatCrossTheSameLocksDoNotDeadlock) {
  const Policies policies(
      std::make_shared<MemoryStore>(default_max_keys, std::make_shared<ManualClock>()));
  const auto policy = policies.declare(
      {.limits = {{.key = "param.a", .count = 9000}, {.key = "param.b", .count = 9000}}});
  int forward = 0;
  std::thread other(
      [&] { forward = passes(policy, 10'000, {.params = {{"a", "x"}, {"b", "y"}}}); });
  EXPECT_EQ(passes(policy, 10'000, {.params = {{"a", "y"}, {"b", "x"}}}), 9000);
  other.join();
  EXPECT_EQ(forward, 9000);
}

TEST(MemoryStore, AGroupWithMoreKeysThanLocksIsAllOrNothingUnderContention) {
  MemoryStore store(default_max_keys, std::make_shared<ManualClock>());
  std::vector<std::shared_ptr<const detail::Meter>> meters;
  while (meters.size() < 2 * detail::stripe_count)
    meters.push_back(meter_for(store, {.count = 150}, std::to_string(meters.size())));
  const auto spend = [&](auto order) {
    int applied = 0;
    for (int round = 0; round < 100; ++round) {
      detail::Group group;
      for (const auto& meter : order)
        group.charges.push_back({meter.get(), group.keep(meter->spec().identity)});
      store.execute(group);
      applied += group.status == detail::GroupStatus::applied;
    }
    return applied;
  };
  auto backward = std::async(std::launch::async, spend, std::views::reverse(meters));
  EXPECT_EQ(spend(std::views::all(meters)) + backward.get(), 150);
}

TEST(MemoryStore, ListsTheHeldLocksOfAPrefixAmongMany) {
  const auto clock = std::make_shared<ManualClock>();
  MemoryStore store(default_max_keys, clock);
  const auto space = store.space({});
  const auto act = [&](detail::Action action, const std::string& key, detail::Micros lifetime) {
    detail::Group group;
    group.action = action;
    group.claims.push_back({space.get(), group.keep(key), 1, lifetime});
    store.execute(group);
    return group.claims.front();
  };
  // So many that a shard takes several slices.
  for (int n = 0; n < 150'000; ++n)
    ASSERT_TRUE(act(detail::Action::spend, std::to_string(n), n % 2 == 0 ? 2000 : 1000).fits);
  clock->advance(1ms);
  std::vector<std::string> held{"150"};
  for (const int first : {1500, 15'000}) {
    for (int n = first; n < first + first / 150; n += 2) held.push_back(std::to_string(n));
  }
  const detail::Claim few = act(detail::Action::list, "150", 0);
  EXPECT_TRUE(few.fits);
  EXPECT_THAT(detail::listed_keys(few.found), testing::UnorderedElementsAreArray(held));
  const detail::Claim many = act(detail::Action::list, "1", 0);
  EXPECT_FALSE(many.fits);
  EXPECT_EQ(detail::listed_keys(many.found).size(), detail::max_listed);
}

}  // namespace
}  // namespace sluice::test
