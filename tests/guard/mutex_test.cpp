#include <atomic>
#include <deque>
#include <future>
#include <stdexcept>
#include <thread>

#include <gtest/gtest.h>
#include <sluice/sluice.hpp>

#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

class Locks : public testing::Test {
 protected:
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Engine engine{{.clock = clock}};
  Mutex mutex = engine.mutex("job");
  Guard beat =
      engine.guard("beat", {.limits = {{.key = "global", .count = 1, .per = 1s, .max_wait = 1s}}});
  Permit first_beat = beat.admit({});

  /// Timed work runs in order, so once this wait is over every renewal that was due has run.
  void pass_a_second() {
    std::promise<void> passed;
    beat.admit({}, [&](Permit) { passed.set_value(); });
    clock->advance(1s);
    passed.get_future().wait();
  }
};

TEST_F(Locks, AreHeldUntilTheLastReentryEndsOnAnyThread) {
  Lease outer = mutex.lock();
  Lease inner = outer.reenter();
  EXPECT_EQ(inner.fence(), outer.fence());
  outer.unlock();
  EXPECT_FALSE(outer);
  EXPECT_EQ(mutex.try_lock().rejection().reason, Reason::locked);
  std::thread([moved = std::move(inner)] { EXPECT_TRUE(moved); }).join();
  EXPECT_TRUE(mutex.try_lock());
}

TEST_F(Locks, AWaitEndsWithTheReleaseOrItsTime) {
  Lease held = mutex.lock();
  std::promise<bool> brief;
  mutex.try_lock_for(1s, [&](Lease lease) { brief.set_value(static_cast<bool>(lease)); });
  auto patient = std::async(std::launch::async, [&] { return mutex.lock().fence(); });
  clock->advance(1s);
  EXPECT_FALSE(brief.get_future().get());
  const std::int64_t fence = held.fence();
  held.unlock();
  EXPECT_GT(patient.get(), fence);
}

TEST_F(Locks, MeetAPolicysLockOfTheSameNameAndValues) {
  for (const LockNaming naming : {LockNaming::sluice, LockNaming::lock4j, LockNaming::redisson}) {
    const Guard guard = engine.guard(
        "order",
        {.lock =
             Lock{.name = "stock", .key = "param.sku + param.area", .wait = 0s, .naming = naming}});
    const Lease held = engine.mutex("stock", {.values = {"A 1", "cn"}, .naming = naming}).lock();
    EXPECT_FALSE(guard.admit({.params = {{"area", "cn"}, {"sku", "A 1"}}}));
    EXPECT_TRUE(guard.admit({.params = {{"area", "A 1"}, {"sku", "cn"}}}));
  }
}

TEST_F(Locks, AreRenewedWhileHeldUpToTheirCap) {
  const Mutex capped = engine.mutex("capped", {.lease = 3s, .max_hold = 20s});
  const Lease held = capped.lock();
  for (int second = 1; second < 20; ++second) {
    pass_a_second();
    ASSERT_FALSE(held.lost());
    ASSERT_FALSE(capped.try_lock());
  }
  clock->advance(1s);
  EXPECT_TRUE(held.lost());
  EXPECT_TRUE(capped.try_lock());
}

TEST_F(Locks, AndIdempotencyClaimsOutlastSlowWork) {
  const Guard guard = engine.guard("order", {.idempotent = Idempotent{.window = 3s}});
  Permit slow = guard.admit({});
  for (int second = 0; second < 100; ++second) {
    pass_a_second();
    ASSERT_EQ(guard.admit({}).rejection().status(), 409);
  }
  slow.finish(Outcome::success);
  clock->advance(3s - 1us);
  EXPECT_FALSE(guard.admit({}));
  clock->advance(1us);
  EXPECT_TRUE(guard.admit({}));
}

TEST_F(Locks, HaveABoundedLineOfWaiters) {
  Lease held = mutex.lock();
  std::atomic<int> refused = 0;
  std::atomic<int> answered = 0;
  for (int i = 0; i < 10'005; ++i) {
    mutex.try_lock_for(1s, [&](Lease lease) {
      refused += !lease;
      ++answered;
    });
  }
  EXPECT_EQ(refused, 5);
  held.unlock();
  EXPECT_TRUE(wait_until([&] { return answered == 10'005; }));
  EXPECT_EQ(refused, 5);
}

TEST(APermit, IsHeldOnlyForWhatTheStoreHasConfirmed) {
  const auto clock = std::make_shared<ManualClock>();
  const auto store = std::make_shared<FailingStore>();
  Engine engine({.store = {.stand_in = store}, .clock = clock, .log = [](auto...) {}});
  EXPECT_EQ(engine.guard("plain", {.limits = {{.key = "global"}}}).admit({}).held_for(),
            Duration::max());
  const Permit permit = engine.guard("locked", {.lock = Lock{.lease = 30s}}).admit({});
  store->fail();
  clock->advance(29s);
  EXPECT_EQ(permit.held_for(), 1s);
  clock->advance(1s);
  EXPECT_EQ(permit.held_for(), 0s);
}

TEST(Run, KeepsAStringForDuplicatesAndFreesTheKeyOnAnException) {
  const Guard guard = Engine().guard(
      "pay", {.idempotent = Idempotent{.window = 1h, .replay = true}, .lock = Lock{}});
  EXPECT_THROW((void)guard.run({}, [] { throw std::runtime_error("declined"); }),
               std::runtime_error);
  EXPECT_EQ(
      *guard.run({}, [](Permit& permit) { return std::string(permit.fence() > 0 ? "paid" : ""); }),
      "paid");
  EXPECT_EQ(guard.run({}, [] { return std::string("again"); }).rejection().replay, "paid");
}

TEST(Concurrency, AnAdaptiveCapFallsWhenLatencyGrowsWithLoad) {
  const auto clock = std::make_shared<ManualClock>();
  const Guard guard =
      Engine({.clock = clock}).guard("db", {.concurrency = Concurrency{.adaptive = true}});
  std::deque<Permit> in_flight;
  std::size_t most = 0;
  // One worker takes 10 ms a call, and is offered five times that.
  for (int tick = 0; tick < 3000; ++tick) {
    for (int offered = 0; offered < 5; ++offered) {
      if (Permit permit = guard.admit({})) in_flight.push_back(std::move(permit));
    }
    if (tick > 2000) most = std::max(most, in_flight.size());
    clock->advance(10ms);
    in_flight.front().finish(Outcome::success);
    in_flight.pop_front();
  }
  EXPECT_LE(most, 3);
}

}  // namespace
}  // namespace sluice::test
