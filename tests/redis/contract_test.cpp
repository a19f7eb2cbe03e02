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
    for (std::size_t i = 0;
         i < charges.size() && action != Action::refund && action != Action::clear; ++i) {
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
  for (int i = 0; i <= GetParam() % 3; ++i)
    limits.push_back(
        twin(vary(random, random.limit(all_algorithms[(GetParam() + i) % 5])), std::to_string(i)));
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
      limits[0] = twin(changed, "0");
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
