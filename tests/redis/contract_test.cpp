#include <array>
#include <latch>

#include "limiter/oracle.hpp"
#include "limiter/random_limits.hpp"
#include "redis/node.hpp"
#include "store/backend.hpp"
#include "store/groups.hpp"
#include "store/redis/redis_store.hpp"
#include "store/shared/shared_store.hpp"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using detail::Action;
using detail::Charge;
using detail::Group;
using detail::MemoryStore;
using detail::redis::RedisStore;

void fail_on_log(LogLevel /*level*/, std::string_view line) { ADD_FAILURE() << line; }

Backend on_redis(std::string name, StoreOptions (*options)()) {
  return {std::move(name),
          [options](const std::shared_ptr<const Clock>& clock) {
            return std::make_shared<detail::SharedStore>(
                std::make_shared<RedisStore>(options(), fail_on_log, clock),
                std::make_shared<MemoryStore>(default_max_keys, clock), clock);
          },
          true};
}

INSTANTIATE_TEST_SUITE_P(
    Redis, StoreContract,
    testing::Values(on_redis("standalone", [] { return store_at(shared<RedisServer>().url()); }),
                    on_redis("sentinel", [] { return shared<SentinelSet>().store(); }),
                    on_redis("cluster", [] { return shared<Cluster>().store(); })));

/// Gives the same groups to the C++ kernels and to the Lua ones.
class Twins : public testing::Test {
 protected:
  struct Twin {
    Limit limit;
    std::shared_ptr<const detail::Meter> in_memory;
    std::shared_ptr<const detail::Meter> in_redis;
  };

  Twin twin(const Limit& limit, const std::string& identity) {
    return twin(limit, {.policy = "policy",
                        .identity = identity,
                        .rule = detail::make_rule(limit),
                        .calendar = limit.align.empty() ? nullptr
                                                        : std::make_shared<detail::Calendar>(
                                                              limit.align, limit.per),
                        .dry_run = limit.dry_run});
  }
  Twin twin(const Limit& limit, const detail::MeterSpec& spec) {
    return {limit, memory.meter(spec), redis.meter(spec)};
  }

  /// `charges[i]` is for `limits[i]`. Returns memory's group.
  Group both(Action action, const std::vector<Twin>& limits, const std::vector<Charge>& charges) {
    Group expected;
    expected.action = action;
    Group actual;
    actual.action = action;
    expected.ban_length = actual.ban_length = detail::to_micros(ban_length);
    for (std::size_t i = 0; i < charges.size(); ++i) {
      expected.charges.push_back({limits[i].in_memory.get(),
                                  expected.keep("s"),
                                  {},
                                  charges[i].cost,
                                  {},
                                  charges[i].receipt});
      actual.charges.push_back({limits[i].in_redis.get(),
                                actual.keep("s"),
                                {},
                                charges[i].cost,
                                {},
                                charges[i].receipt});
    }
    memory.execute(expected);
    execute(redis, actual);
    EXPECT_EQ(actual.status, expected.status);
    const bool reads = action <= Action::look || action == Action::strike;
    for (std::size_t i = 0; i < charges.size() && reads; ++i) {
      const auto facts = [&](const Group& group) {
        const Charge& charge = group.charges[i];
        const bool spent = action == Action::spend &&
                           group.status == detail::GroupStatus::applied && charge.reading.fits;
        return std::tuple(charge.reading.fits, charge.reading.time, charge.reading.amount,
                          spent ? charge.receipt : 0);
      };
      EXPECT_EQ(facts(actual), facts(expected)) << "charge " << i;
    }
    return expected;
  }

  static constexpr Duration ban_length = 2s;
  /// A present-day time, as numbers then have the most digits.
  std::shared_ptr<ManualClock> clock = [] {
    auto manual = std::make_shared<ManualClock>();
    manual->advance(1'800'000'000s + 123'457us);
    return manual;
  }();
  MemoryStore memory{default_max_keys, clock};
  StoreOptions options = store_at(shared<RedisServer>().url());
  RedisStore redis{options, fail_on_log, clock};
};

/// Gives some limits a queue, a warm-up or a calendar, or makes them a dry run.
Limit vary(RandomLimits& random, Limit limit) {
  const bool is_bucket =
      limit.algorithm == Algorithm::token_bucket || limit.algorithm == Algorithm::leaky_bucket;
  if (limit.count > 1000 || limit.per > 24h) return limit;
  if (random.between(0, 1) == 0) limit.max_wait = random.between(0, 3 * limit.per / 1us) * 1us;
  if (is_bucket && random.between(0, 1) == 0)
    limit.warm_up = random.between(1000, 3 * limit.per / 1us) * 1us;
  if (limit.algorithm == Algorithm::fixed_window && !limit.max_wait && limit.per % 1s == 0s)
    limit.align = "Europe/Berlin";
  limit.dry_run = random.between(0, 5) == 0;
  return limit;
}

class SeededTwins : public Twins, public testing::WithParamInterface<int> {};

TEST_P(SeededTwins, ReadAlikeThroughSpendingRefundsAndChangedRules) {
  RandomLimits random(GetParam());
  std::vector<Twin> limits;
  // For every other seed, the limits share a key.
  const std::string key = GetParam() % 2 == 0 ? "" : "ip:";
  for (int i = 0; i <= GetParam() % 3; ++i)
    limits.push_back(twin(vary(random, random.limit(all_algorithms[(GetParam() + i) % 5])),
                          key + std::to_string(i)));
  std::vector<std::vector<Charge>> spent;
  std::int64_t edge = 0;
  for (int step = 0; step < 150 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    clock->advance(std::min<Duration>(random.pause(limits[0].limit, edge) * 1us, 24h * 300));
    const std::int64_t dice = random.between(0, 19);
    if (dice == 0) {
      Limit changed = random.limit(limits[0].limit.algorithm);
      // A longer window would revive cells that one store has dropped and the other not yet.
      if (std::holds_alternative<detail::WindowRule>(limits[0].in_memory->spec().rule))
        changed.per = limits[0].limit.per;
      changed.warm_up = limits[0].limit.warm_up;
      if (changed.warm_up) changed = limits[0].limit;
      limits[0] = twin(changed, key + "0");
      spent.clear();
    } else if (dice == 5 && step % 3 == 0) {
      both(Action::clear, limits, {{}});
    } else if (dice < 5 && !spent.empty()) {
      const auto chosen = spent.begin() + random.between(0, std::ssize(spent) - 1);
      for (Charge& charge : *chosen)
        charge.cost = random.between(0, 1) == 0 ? charge.cost : random.between(1, charge.cost);
      both(Action::refund, limits, *chosen);
      spent.erase(chosen);
    }
    std::vector<Charge> charges(limits.size());
    for (std::size_t i = 0; i < limits.size(); ++i)
      charges[i].cost = random.cost(Oracle(limits[i].limit).size());
    const Group group = both(dice == 19 ? Action::look : Action::spend, limits, charges);
    const Charge& first = group.charges[0];
    edge = first.reading.fits ? first.reading.time
                              : wait(first.meter->spec().rule, first.reading, first.cost);
    if (dice != 19 && group.status == detail::GroupStatus::applied)
      spent.emplace_back(group.charges.begin(), group.charges.end());
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SeededTwins, testing::Range(0, 300));

class SharedKeys : public Twins, public testing::WithParamInterface<int> {};

TEST_P(SharedKeys, ReadAlikeWhenOneCallNamesAnyOfASubjectsLimitsInAnyOrder) {
  RandomLimits random(GetParam());
  std::vector<Twin> limits{twin({.count = 900, .per = 1s, .cells = 900}, "ip:long")};
  for (const Algorithm algorithm : all_algorithms) {
    limits.push_back(twin({.count = random.between(1, 40), .per = 1s, .algorithm = algorithm},
                          "ip:" + std::to_string(limits.size())));
  }
  // Some seeds begin with a window that is read in part for as long as it is alone in its key.
  for (int i = 0; i < 150 && GetParam() % 4 == 0; ++i) {
    both(Action::spend, {limits[0]}, {{}});
    clock->advance(1ms);
  }
  constexpr std::array rare{Action::look, Action::inspect, Action::clear, Action::reset};
  for (int call = 0; call < 40 && !HasFailure(); ++call) {
    SCOPED_TRACE(call);
    clock->advance(random.between(0, call % 8 == 7 ? 1'500'000 : 60'000) * 1us);
    std::vector<Group> expected(random.between(1, 12));
    std::vector<Group> actual(expected.size());
    std::latch settled(std::ssize(actual));
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const std::size_t dice = random.between(0, 30);
      expected[i].action = actual[i].action = dice < rare.size() ? rare.at(dice) : Action::spend;
      const std::string subject = random.between(0, 2) == 0 ? "t" : "s";
      const std::int64_t first = random.between(0, std::ssize(limits) - 1);
      const std::int64_t stride = random.between(0, 1) == 0 ? 1 : std::ssize(limits) - 1;
      for (std::int64_t left = random.between(1, 4); left > 0; --left) {
        const Twin& limit = limits[(first + left * stride) % std::ssize(limits)];
        expected[i].charges.push_back({limit.in_memory.get(), expected[i].keep(subject)});
        actual[i].charges.push_back({limit.in_redis.get(), actual[i].keep(subject)});
      }
      memory.execute(expected[i]);
      actual[i].is_corked = true;
      redis.settle(actual[i], [&] { settled.count_down(); });
    }
    redis.flush();
    settled.wait();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].status, expected[i].status);
      if (actual[i].action == Action::clear || actual[i].action == Action::reset) continue;
      for (std::size_t n = 0; n < actual[i].charges.size(); ++n)
        EXPECT_TRUE(actual[i].charges[n].reading == expected[i].charges[n].reading) << i << n;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SharedKeys, testing::Range(0, 40));

TEST_F(Twins, ABanOrAResetOfOneLimitLeavesTheOthersInItsKey) {
  const Twin window = twin({.count = 3, .per = 1h}, "ip:window");
  const Twin bucket = twin({.count = 3, .per = 1h, .algorithm = Algorithm::token_bucket}, "ip:b");
  for (const Twin& banned : {window, bucket}) {
    both(Action::spend, {window, bucket}, {{}, {}});
    both(Action::ban, {banned}, {{}});
    EXPECT_EQ(both(Action::spend, {bucket, window}, {{}, {}}).status, detail::GroupStatus::refused);
    clock->advance(ban_length);
    EXPECT_EQ(both(Action::spend, {window, bucket}, {{}, {}}).status, detail::GroupStatus::applied);
    both(Action::reset, {banned}, {{}});
    both(Action::look, {window, bucket}, {{}, {}});
    both(Action::reset, {window, bucket}, {{}, {}});
    EXPECT_EQ(
        shared<RedisServer>().ask_one({"EXISTS", options.prefix + ":v1:{policy}:ip:limits:s"}),
        "0");
  }
}

TEST_F(Twins, TheSectionOfALimitThatIsGoneIsDroppedOnceItLapses) {
  const auto size = [&] {
    return shared<RedisServer>().ask_one({"STRLEN", options.prefix + ":v1:{policy}:ip:limits:s"});
  };
  const Twin kept = twin({.count = 3, .per = 1min}, "ip:kept");
  both(Action::spend, {kept, twin({.count = 3, .per = 2h}, "ip:gone")}, {{}, {}});
  clock->advance(119min);
  both(Action::spend, {kept}, {{}});
  EXPECT_EQ(size(), "72");
  clock->advance(2h);
  both(Action::spend, {kept}, {{}});
  EXPECT_EQ(size(), "36");
}

TEST_F(Twins, ReadAlikeOnALongLogThatStaysBounded) {
  RandomLimits random(1);
  const std::vector limits{
      twin({.count = 400, .per = 1s, .algorithm = Algorithm::sliding_log}, "log")};
  const std::string key = options.prefix + ":v1:{policy}:log:s";
  int longest = 0;
  for (int step = 0; step < 6000 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    clock->advance(random.between(0, step % 500 == 0 ? 900'000 : 4000) * 1us);
    const Group group =
        both(Action::spend, limits, {{.cost = step % 50 == 0 ? random.between(1, 400) : 1}});
    if (step % 97 == 0 && group.status == detail::GroupStatus::applied)
      both(Action::refund, limits, {group.charges[0]});
    if (step % 20 == 0)
      longest = std::max(longest, std::stoi(shared<RedisServer>().ask_one({"STRLEN", key})));
  }
  EXPECT_GT(longest, 300 * 12);
  EXPECT_LT(longest, 2 * 400 * 12 + 100);
}

TEST_F(Twins, BanAlike) {
  for (int seed = 0; seed < 20; ++seed) {
    RandomLimits random(seed);
    const Ban ban{.duration = random.between(1000, 99'999) * 1us,
                  .factor = 1 + static_cast<double>(seed) / 7,
                  .max = 1s};
    const std::vector limits{twin(
        {},
        {.policy = "policy", .identity = std::to_string(seed), .rule = detail::make_rule(ban)})};
    for (int step = 0; step < 60; ++step) {
      const Group group =
          both(random.between(0, 1) == 0 ? Action::strike : Action::spend, limits, {{}});
      clock->advance(
          (random.between(0, 9) == 0 ? 1s : 0s) +
          std::max<std::int64_t>(group.charges[0].reading.time - random.between(0, 1), 0) * 1us);
    }
  }
}

TEST_F(Twins, ReadAlikeAtTheLargestValues) {
  const Limit widest{.count = 799'999'999,
                     .per = std::chrono::days(3650),
                     .algorithm = Algorithm::token_bucket,
                     .burst = 4'000'000'000};
  const Limit other{.count = 3'999'999'997,
                    .per = std::chrono::days(3653) - 1us,
                    .algorithm = Algorithm::token_bucket};
  both(Action::spend, {twin(widest, "0")}, {{.cost = 3'999'999'999}});
  for (int i = 0; i < 20; ++i) {
    clock->advance(24h * 7 + 1us);
    both(Action::spend, {twin(i % 2 == 0 ? other : widest, "0")}, {{.cost = 1'000'003}});
  }
}

}  // namespace
}  // namespace sluice::test
