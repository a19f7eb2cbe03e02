#include "simulation/scenario.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "rules/names.hpp"
#include "text/duration.hpp"

namespace sluice::simulation {
namespace {

using namespace std::chrono_literals;

Limit draw_leased_limit(Dice& dice) {
  Limit limit{.key = dice.one_of({"global", "ip"}),
              .count = dice.between(32, 96),
              .per = dice.one_of({500ms, 1000ms}),
              .algorithm = dice.one_of({Algorithm::sliding_window, Algorithm::sliding_log,
                                        Algorithm::fixed_window, Algorithm::token_bucket})};
  limit.sync = dice.one_of({50ms, 100ms, 250ms});
  return limit;
}

Limit draw_limit(Dice& dice, bool may_ban) {
  Limit limit{.key = dice.one_of({"global", "ip", "param.account"}),
              .count = dice.percent(85) ? dice.between(1, 8) : dice.between(28, 40),
              .per = dice.one_of({200ms, 500ms, 1000ms, 2000ms}),
              .algorithm = dice.one_of({Algorithm::sliding_window, Algorithm::sliding_log,
                                        Algorithm::fixed_window, Algorithm::token_bucket,
                                        Algorithm::leaky_bucket})};
  if (limit.algorithm == Algorithm::token_bucket && dice.percent(40))
    limit.burst = dice.between(1, 12);
  if (limit.algorithm == Algorithm::sliding_window && dice.percent(40))
    limit.cells = dice.between(1, 4);
  if (dice.percent(15))
    limit.cost = dice.between<std::int64_t>(1, std::min(limit.count, limit.burst.value_or(3)));
  if (is_bucket(limit) && dice.percent(10)) limit.warm_up = 1s;
  if (dice.percent(15)) limit.counts = dice.one_of({Counts::failures, Counts::successes});
  if (dice.percent(15)) {
    limit.max_wait = dice.one_of({100ms, 1000ms});
  } else if (may_ban && limit.counts != Counts::successes && dice.percent(20)) {
    limit.ban = Ban{.duration = dice.one_of({300ms, 1500ms})};
  }
  return limit;
}

Lock draw_lock(Dice& dice) {
  return {.name = "stock",
          .key = "param.account",
          .lease = dice.one_of({100ms, 300ms, 1000ms}),
          .wait = dice.one_of({0ms, 50ms, 500ms}),
          .max_hold = dice.percent(20) ? Duration(400ms) : 1h};
}

void draw_claims(Dice& dice, Policy& policy) {
  if (dice.percent(50)) policy.lock = draw_lock(dice);
  if (dice.percent(50)) {
    policy.idempotent = {.key = "param.order",
                         .window = dice.one_of({50ms, 500ms, 3000ms}),
                         .keep_on_failure = dice.percent(20)};
  }
  if (dice.percent(35) || (!policy.lock && !policy.idempotent))
    policy.signature = {.scheme = Scheme::sha256_params, .max_age = 2s, .app = "partner"};
}

Rules draw_rules(Dice& dice, bool is_shared) {
  Rules rules{.trusted_proxies = std::vector<std::string>(),
              .apps = Apps{{"partner", {{partner_secret}}}}};
  Policy& main = rules.policies["main"] = {.match = {"/main"}};
  const int theme = dice.between(0, 9);
  const bool is_leased = theme < 2 && is_shared;
  const bool has_claims = theme >= 6;
  if (has_claims) draw_claims(dice, main);
  if (is_leased) main.limits.push_back(draw_leased_limit(dice));
  if (dice.percent(is_leased ? 15 : has_claims ? 40 : 100))
    main.limits.push_back(draw_limit(dice, true));
  if (dice.percent(is_leased ? 0 : 20)) main.limits.push_back(draw_limit(dice, false));
  if (dice.percent(10)) main.concurrency = {.max = 2};
  if (dice.percent(15)) {
    Policy& site = rules.policies["site"] = {.match = {"/main/**"}};
    site.limits = {draw_limit(dice, false)};
    if (has_claims && dice.percent(30)) site.lock = draw_lock(dice);
  }
  const OnStoreError on_error = dice.one_of({OnStoreError::local, OnStoreError::reject});
  for (auto& [name, policy] : rules.policies) {
    policy.on_store_error = on_error;
    for (Limit& limit : policy.limits) {
      limit.name = name + std::to_string(&limit - policy.limits.data());
      if (limit.counts != Counts::all) policy.failure = {.status = {"401"}};
      if (is_shared && limit.algorithm == Algorithm::fixed_window && !limit.max_wait &&
          limit.per >= 1s && dice.percent(50))
        limit.align = "UTC";
    }
  }
  return rules;
}

Rules with_other_counts(Dice& dice, Rules rules) {
  for (auto& [name, policy] : rules.policies) {
    for (Limit& limit : policy.limits) {
      if (dice.percent(70)) limit.count = dice.between(limit.cost, limit.count * 2);
    }
    std::ranges::reverse(policy.limits);
  }
  return rules;
}

void draw_traffic(Dice& dice, Scenario& scenario) {
  const Policy& main = scenario.versions[0].policies.at("main");
  scenario.requests = dice.between(80, 240);
  scenario.callers = dice.between(1, 3);
  scenario.mean_gap = dice.one_of({10, 40, 150}) * millisecond;
  scenario.longest_work = dice.one_of({0, 20, 300, 1500}) * millisecond;
  if (!main.limits.empty()) {
    const Limit& first = main.limits.front();
    if (first.sync) scenario.requests *= 2;
    if (first.sync) scenario.callers = 1;
    const int pressure = dice.between(1, 4) * (first.key == "global" ? 1 : scenario.callers);
    scenario.mean_gap = to_micros(first.per) * first.cost / first.count / pressure;
  } else if (!main.lock && dice.percent(40)) {
    // Long enough for an idempotency claim to depend on its renewals.
    scenario.mean_gap = second;
    scenario.longest_work = 50 * second;
  }
  scenario.grid = dice.one_of<Micros>({1, 1, millisecond, scenario.mean_gap / 4 + 1});
  scenario.latency = dice.one_of<Micros>({0, 0, 500, 10 * millisecond, store_timeout / 2});
  scenario.unstarted = dice.one_of({0, 0, 5, 30});
}

std::string describe_limit(const Limit& limit) {
  std::string text =
      fmt::format("{}: {} per {} by {}, {}", limit.name, limit.count,
                  detail::format_duration(limit.per), limit.key, detail::name_of(limit.algorithm));
  const auto add = [&](const char* name, const std::optional<Duration>& value) {
    if (value) text += fmt::format(", {} {}", name, detail::format_duration(*value));
  };
  if (limit.burst) text += fmt::format(", burst {}", *limit.burst);
  if (limit.cells) text += fmt::format(", cells {}", *limit.cells);
  if (limit.cost != 1) text += fmt::format(", cost {}", limit.cost);
  if (!limit.align.empty()) text += ", aligned";
  if (limit.counts != Counts::all)
    text += limit.counts == Counts::failures ? ", counts failures" : ", counts successes";
  add("sync", limit.sync);
  add("max_wait", limit.max_wait);
  add("warm_up", limit.warm_up);
  if (limit.ban) add("ban", limit.ban->duration);
  return text;
}

std::string describe_policy(const Policy& policy) {
  using detail::format_duration;
  std::string text;
  for (const Limit& limit : policy.limits) text += fmt::format("    {}\n", describe_limit(limit));
  if (const auto& lock = policy.lock) {
    text += fmt::format("    lock: lease {}, wait {}, max_hold {}\n", format_duration(lock->lease),
                        format_duration(lock->wait), format_duration(lock->max_hold));
  }
  if (const auto& once = policy.idempotent) {
    text += fmt::format("    idempotent: window {}, keep_on_failure {}\n",
                        format_duration(once->window), once->keep_on_failure);
  }
  if (policy.signature)
    text += fmt::format("    signature: max_age {}\n", format_duration(*policy.signature->max_age));
  if (policy.concurrency) text += fmt::format("    concurrency: {}\n", *policy.concurrency->max);
  return text;
}

}  // namespace

Scenario draw_scenario(Dice& dice) {
  Scenario scenario;
  scenario.is_shared = dice.percent(88);
  scenario.nodes = scenario.is_shared ? dice.between(2, 4) : 1;
  Rules& rules = scenario.versions[0] = draw_rules(dice, scenario.is_shared);
  if (dice.percent(scenario.is_shared ? 12 : 50)) {
    scenario.has_room_to_share = !rules.policies.at("main").signature && dice.percent(50);
    scenario.max_keys = scenario.has_room_to_share ? 100 : dice.between(1, 12);
    rules.policies["flood"] = {.match = {"/flood"},
                               .limits = {{.key = "param.account", .count = 1, .name = "flood0"}}};
  }
  scenario.versions[1] = with_other_counts(dice, rules);
  draw_traffic(dice, scenario);
  scenario.has_pauses = dice.percent(30);
  scenario.has_reloads = dice.percent(25);
  scenario.has_node_steps = dice.percent(25);
  if (!scenario.is_shared) return scenario;
  scenario.message_faults = dice.one_of({0, 0, 2, 15});
  scenario.has_outages = dice.percent(25);
  scenario.has_crashes = dice.percent(25);
  scenario.has_store_steps = dice.percent(20);
  return scenario;
}

std::string describe(const Scenario& scenario) {
  std::string text = fmt::format("{} engine(s) on a {} store of {} keys\n", scenario.nodes,
                                 scenario.is_shared ? "shared" : "memory", scenario.max_keys);
  for (int version = 0; version <= int{scenario.has_reloads}; ++version) {
    for (const auto& [name, policy] : scenario.versions[version].policies) {
      text += fmt::format("  version {} of {}, on_store_error {}\n{}", version, name,
                          policy.on_store_error == OnStoreError::local ? "local" : "reject",
                          describe_policy(policy));
    }
  }
  return text;
}

}  // namespace sluice::simulation
