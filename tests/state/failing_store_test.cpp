#include <gtest/gtest.h>
#include <sluice/sluice.hpp>

#include "store/backend.hpp"

namespace sluice::test {
namespace {

class Failing : public testing::Test {
 protected:
  Guard twice(OnStoreError choice) {
    Policy policy{.limits = {{.count = 2}}};
    policy.on_store_error = choice;
    return engine.guard("sms", policy);
  }
  static int call(const Guard& guard) { return status(guard.admit({.ip = ann})); }

  std::shared_ptr<FailingStore> store = std::make_shared<FailingStore>();
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  Engine engine{{.store = {.stand_in = store}, .clock = clock}};
};

TEST_F(Failing, RejectAnswers503AndTheCountsReturn) {
  const Guard guard = twice(OnStoreError::reject);
  EXPECT_EQ(call(guard), 200);
  store->fail();
  EXPECT_EQ(call(guard), 503);
  EXPECT_EQ(engine.stats().store_errors, 1);
  EXPECT_FALSE(engine.stats().healthy);
  store->recover();
  EXPECT_TRUE(engine.stats().healthy);
  EXPECT_EQ(call(guard), 200);
  EXPECT_EQ(call(guard), 429);
  clock->advance(std::chrono::minutes(1));
  EXPECT_EQ(call(guard), 200);
}

TEST_F(Failing, LocalCarriesOnFromWhatThisNodeSaw) {
  const Guard guard = twice(OnStoreError::local);
  EXPECT_EQ(call(guard), 200);
  store->fail();
  EXPECT_EQ(call(guard), 200);
  EXPECT_EQ(call(guard), 429);
}

TEST_F(Failing, AllowCountsNothing) {
  const Guard guard = twice(OnStoreError::allow);
  store->fail();
  for (int i = 0; i < 5; ++i) EXPECT_EQ(call(guard), 200);
}

TEST_F(Failing, ClaimsAnswer503) {
  const Guard once = engine.guard("order", {.idempotent = Idempotent{}});
  const Mutex mutex = engine.mutex("stock");
  store->fail();
  EXPECT_EQ(call(once), 503);
  EXPECT_EQ(mutex.try_lock().rejection().reason, Reason::unavailable);
  store->recover();
  EXPECT_EQ(call(once), 200);
  EXPECT_EQ(call(once), 409);
  EXPECT_TRUE(mutex.try_lock());
}

TEST_F(Failing, StandsInForTheStoreOfARuleFile) {
  engine.load(parse_rules(R"(
store: { redis: "unix:///nonexistent/redis.sock" }
policies:
  sms: { on_store_error: reject, limits: [{ count: 5 }] }
)"));
  EXPECT_EQ(call(engine.guard("sms")), 200);
  store->fail();
  EXPECT_EQ(call(engine.guard("sms")), 503);
}

}  // namespace
}  // namespace sluice::test
