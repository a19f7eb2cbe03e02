// What a restart keeps.
#include <cstdlib>
#include <random>
#include <thread>

#include <sluice/engine.hpp>

#include "state/saved_store.hpp"
#include "store/file/state_file.hpp"

namespace sluice::test {
namespace {

const Policy login{.limits = {{.count = 2,
                               .per = 1min,
                               .counts = Counts::failures,
                               .ban = Ban{.duration = 10min, .factor = 2}}}};
const Policy payment{.idempotent = Idempotent{.key = "param.order", .window = 1h, .replay = true}};
const Policy stock{.lock = Lock{.lease = 30s, .wait = 0s}};

class EachLimit : public SavedStore, public testing::WithParamInterface<Limit> {};

INSTANTIATE_TEST_SUITE_P(
    , EachLimit,
    testing::Values(
        Limit{.count = 5}, Limit{.count = 40, .cells = 4},
        Limit{.count = 5, .algorithm = Algorithm::sliding_log},
        Limit{.count = 5, .algorithm = Algorithm::fixed_window},
        Limit{.count = 5, .algorithm = Algorithm::fixed_window, .align = "UTC"},
        Limit{.count = 7, .algorithm = Algorithm::token_bucket},
        Limit{.count = 7, .algorithm = Algorithm::token_bucket, .warm_up = 2min},
        Limit{.count = 7, .algorithm = Algorithm::token_bucket, .overrides = {{"203.0.113.6", 3}}},
        Limit{.count = 7, .algorithm = Algorithm::leaky_bucket},
        Limit{.count = 3, .clear_on_success = true, .ban = Ban{.duration = 20s, .factor = 2}},
        Limit{.count = 3, .counts = Counts::failures, .ban = Ban{.duration = 90s}}));

TEST_P(EachLimit, DecidesAsAStoreThatNeverStopped) {
  const auto steady = std::make_shared<ManualClock>();
  steady->set_wall(first_date);
  const auto model = Policies(std::make_shared<detail::MemoryStore>(1000, steady), steady)
                         .declare({.limits = {GetParam()}});
  std::mt19937 random(7);
  int refused = 0;
  for (int step = 0; step < 400; ++step) {
    const Duration pause = std::chrono::milliseconds(random() % 3 == 0 ? random() % 3000 : 0);
    steady->advance(pause);
    if (step % 50 == 24) {
      restart(pause);
    } else if (step % 50 == 49) {
      save();
      crash();
      stay_down_for(pause);
    } else {
      clock->advance(pause);
    }
    const Call call{.ip = random() % 3 == 0 ? bob : ann};
    Permit expected = admit(model, call);
    Permit got = admit(limit(GetParam()), call);
    ASSERT_EQ(status(got), status(expected)) << step;
    ASSERT_EQ(got.quota()->remaining, expected.quota()->remaining) << step;
    ASSERT_EQ(got.quota()->reset, expected.quota()->reset) << step;
    refused += !got;
    const Outcome outcome = random() % 4 == 0 ? Outcome::success : Outcome::failure;
    expected.finish(outcome);
    got.finish(outcome);
  }
  EXPECT_GT(refused, 20);
  EXPECT_LT(refused, 390);
}

TEST_F(SavedStore, KeepsAStoredReplyForItsWindow) {
  const Call order{.user = "42", .params = {{"order", "A17"}}};
  const std::string receipt(600'000, 'r');
  Policy policy = payment;
  policy.idempotent->max_reply = 1 << 20;
  admit(declare(policy), order).finish(Outcome::success, receipt);
  restart(1h - 1us);
  EXPECT_TRUE(admit(declare(policy), order).rejection().replay == receipt);
  restart(1us);
  EXPECT_TRUE(admit(declare(policy), order));
}

TEST_F(SavedStore, KeepsALeaseUntilItRunsOut) {
  Permit held = admit(declare(stock));
  save();
  held.finish(Outcome::success);
  crash();
  stay_down_for(30s - 1us);
  EXPECT_EQ(status(admit(declare(stock))), 423);
  clock->advance(1us);
  EXPECT_TRUE(admit(declare(stock)));
}

TEST_F(SavedStore, DoesNotBringBackWhatWasReleasedAndSwept) {
  Permit held = admit(declare(stock));
  save();
  held.finish(Outcome::success);
  store->sweep();
  restart();
  EXPECT_TRUE(admit(declare(stock)));
}

TEST_F(SavedStore, FencesRiseThoughTheDateFalls) {
  const std::int64_t saved = admit(declare(stock)).fence();
  restart(-24h);
  const std::int64_t lost = admit(declare(stock)).fence();
  EXPECT_GT(lost, saved);
  crash();
  EXPECT_GT(admit(declare(stock)).fence(), lost);
}

TEST_F(SavedStore, KeepsOverflowCounters) {
  options.max_keys = 100;
  EXPECT_GT(callers_passing(600), 400);
  restart();
  EXPECT_EQ(store->stats().keys, 100);
  EXPECT_EQ(callers_passing(600), 0);
}

TEST_F(SavedStore, ALowerMaxKeysForgivesNobody) {
  EXPECT_EQ(callers_passing(300), 300);
  options.max_keys = 10;
  restart();
  EXPECT_EQ(callers_passing(300), 0);
  restart(1h);
  EXPECT_EQ(store->stats().keys, 0);
}

TEST_F(SavedStore, ChangedRulesKeepWhatWasSpent) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::token_bucket}) {
    EXPECT_EQ(passes(limit({.count = 10, .algorithm = algorithm}), 4), 4);
    restart();
    EXPECT_EQ(passes(limit({.count = 5, .algorithm = algorithm}), 4), 1);
  }
}

TEST_F(SavedStore, ALimitThatMissesARunFindsItsCounts) {
  EXPECT_EQ(callers_passing(10), 10);
  restart();
  EXPECT_TRUE(admit(declare({.limits = {{}}}, "other")));
  restart();
  EXPECT_EQ(callers_passing(10), 0);
}

TEST_F(SavedStore, ARuleThatChangedWithNoSpendingSinceStillCounts) {
  for (const Algorithm algorithm : {Algorithm::sliding_window, Algorithm::token_bucket}) {
    const Limit hourly{.count = 1, .per = 1h, .algorithm = algorithm, .name = "sms"};
    EXPECT_TRUE(admit(limit({.count = 1, .per = 1min, .algorithm = algorithm, .name = "sms"})));
    save();
    EXPECT_FALSE(admit(limit(hourly)));
    restart(30min);
    EXPECT_FALSE(admit(limit(hourly)));
  }
}

TEST_F(SavedStore, ACrashLosesOnlyWhatCameAfterTheLastSave) {
  EXPECT_EQ(callers_passing(10), 10);
  save();
  EXPECT_EQ(callers_passing(15), 5);
  crash();
  EXPECT_EQ(callers_passing(15), 5);
  EXPECT_THAT(log(), HasSubstr("did not stop cleanly"));
}

TEST_F(SavedStore, ADateThatFellGrantsNothing) {
  EXPECT_EQ(callers_passing(1), 1);
  restart(-24h);
  clock->advance(1h - 1us);
  EXPECT_EQ(callers_passing(1), 0);
  clock->advance(1us);
  EXPECT_EQ(callers_passing(1), 1);
}

TEST_F(SavedStore, AStepOfTheDateWhileIdleIsNotDowntime) {
  EXPECT_EQ(callers_passing(1), 1);
  save();
  clock->set_wall(first_date + 24h);
  save();
  crash();
  stay_down_for(1min);
  EXPECT_EQ(callers_passing(1), 0);
}

TEST_F(SavedStore, TheDateMeasuresDowntimeOnlyAcrossBoots) {
  const auto edit = [&](const auto& change) {
    stop();
    detail::StateFile saved(file);
    detail::StateHeader header;
    saved.read([&](const detail::StateHeader& found, detail::Decoder&) { header = found; });
    change(header.moment);
    saved.append([&](detail::Encoder&) { return header; });
  };
  constexpr detail::Micros day = detail::to_micros(24h);
  clock = nullptr;
  EXPECT_EQ(callers_passing(1), 1);
  edit([](detail::Moment& moment) { moment.wall -= day; });
  EXPECT_EQ(callers_passing(1), 0);
  edit([](detail::Moment& moment) { moment.uptime -= day; });
  EXPECT_EQ(callers_passing(1), 1);
  edit([](detail::Moment& moment) { moment = {moment.wall, moment.uptime - day, {'x'}}; });
  EXPECT_EQ(callers_passing(1), 0);
  edit([](detail::Moment& moment) { moment = {moment.wall - day, moment.uptime, {'x'}}; });
  EXPECT_EQ(callers_passing(1), 1);
}

TEST_F(SavedStore, SavingAndSweepingBesideRequestsLosesNothing) {
  options.save_every = 10ms;
  start();
  const auto spend = [&](int first) {
    const auto tally = store->tally(
        {.policy = "big", .identity = {}, .rule = detail::make_rule(Limit{.count = 1})});
    int passed = 0;
    for (int id = first; id < first + 75'000; ++id)
      passed += store->charge(std::get<1>(tally), std::to_string(id), 1).fits;
    return passed;
  };
  std::thread other([&] { EXPECT_EQ(spend(75'000), 75'000); });
  EXPECT_EQ(spend(0), 75'000);
  other.join();
  restart();
  EXPECT_EQ(store->stats().keys, 150'000);
  EXPECT_EQ(spend(0) + spend(75'000), 0);
}

/// One of everything that the format holds.
class FirstFormat : public SavedStore {
 protected:
  const fs::path fixture = SLUICE_SOURCE_DIR "/tests/state/format-1.state";
  const Call order{.user = "42", .params = {{"order", "A17"}}};
  const std::vector<Limit> limits{
      {.count = 5, .per = 1h},
      {.count = 5, .per = 1h, .algorithm = Algorithm::fixed_window, .name = "named"},
      {.count = 5, .per = 1h, .algorithm = Algorithm::token_bucket},
      {.count = 5, .per = 2h, .algorithm = Algorithm::token_bucket, .warm_up = 1min}};
};

TEST_F(FirstFormat, DISABLED_IsWritten) {
  for (const Limit& each : limits) {
    EXPECT_EQ(passes(limit(each), 1), 1);
    clock->advance(1s);
    EXPECT_EQ(passes(limit(each), 1), 1);
    save();
  }
  for (int i = 0; i < 2; ++i) attempt(declare(login, "login"), Outcome::failure);
  admit(declare(payment, "payment"), order).finish(Outcome::success, "receipt");
  const Permit held = admit(declare(stock, "stock"));
  save();
  fs::copy_file(file, fixture, fs::copy_options::overwrite_existing);
}

TEST_F(FirstFormat, IsStillRead) {
  fs::create_directory(file.parent_path());
  fs::copy_file(fixture, file);
  clock->set_wall(first_date + 14s);
  EXPECT_EQ(passes(limit(limits[0]), 5), 3);
  EXPECT_EQ(passes(limit(limits[1]), 5), 3);
  EXPECT_EQ(passes(limit(limits[2]), 5), 3);
  EXPECT_EQ(passes(limit(limits[3]), 5), 0);
  EXPECT_EQ(admit(declare(login, "login")).rejection().retry_after, 10min - 10s);
  EXPECT_EQ(admit(declare(payment, "payment"), order).rejection().replay, "receipt");
  EXPECT_EQ(status(admit(declare(stock, "stock"))), 423);
}

}  // namespace
}  // namespace sluice::test
