#include "admin/figures.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "admin/api.hpp"

namespace sluice::server::admin {
namespace {

constexpr std::size_t max_most_refused = 50;

PolicyFigures figures_of(const PolicyMetrics& policy, const Rules& rules) {
  const auto declared = rules.policies.find(policy.name);
  PolicyFigures figures{.name = policy.name,
                        .match = declared != rules.policies.end() ? declared->second.match
                                                                  : std::vector<std::string>(),
                        .matched = policy.matched,
                        .admitted = policy.admitted,
                        .would_refuse = policy.would_refuse};
  for (const auto& [reason, count] : policy.refused) figures.refused += count;
  for (const LimitMetrics& limit : policy.limits) {
    figures.limits.push_back({limit.id, limit.label, limit.key, limit.dry_run, limit.admitted,
                              limit.refused, limit.would_refuse, limit.key_missing, limit.queued});
  }
  return figures;
}

RefusedFigures figures_of(const RefusedCaller& refused) {
  RefusedFigures figures{
      .policy = refused.policy,
      .limit = refused.limit,
      .nameable = !refused.caller.empty() && std::ranges::all_of(refused.caller, is_nameable),
      .count = refused.count,
      .since_last_ms = in_ms(refused.since_last)};
  for (const CallerField& field : refused.caller) figures.fields[field.name] = field.value;
  return figures;
}

const char* state_name(BreakerState state) {
  return state == BreakerState::closed ? "closed"
         : state == BreakerState::open ? "open"
                                       : "half_open";
}

/// Adds each of `more` to the one of `sum` that has its `name_of`, or else appends it.
template <class Item>
void merge(std::vector<Item>& sum, const std::vector<Item>& more, auto name_of, auto add) {
  std::map<decltype(name_of(more.front())), std::size_t> places;
  for (std::size_t i = 0; i < sum.size(); ++i) places.emplace(name_of(sum[i]), i);
  for (const Item& item : more) {
    const auto place = places.find(name_of(item));
    place == places.end() ? sum.push_back(item) : add(sum[place->second], item);
  }
}

void add_limit(LimitFigures& sum, const LimitFigures& more) {
  sum.admitted += more.admitted;
  sum.refused += more.refused;
  sum.would_refuse += more.would_refuse;
  sum.key_missing += more.key_missing;
  sum.queued += more.queued;
}

void add_policy(PolicyFigures& sum, const PolicyFigures& more) {
  sum.matched += more.matched;
  sum.admitted += more.admitted;
  sum.refused += more.refused;
  sum.would_refuse += more.would_refuse;
  merge(sum.limits, more.limits, [](const auto& limit) { return limit.id; }, add_limit);
}

void add_refused(RefusedFigures& sum, const RefusedFigures& more) {
  sum.count += more.count;
  sum.since_last_ms = std::min(sum.since_last_ms, more.since_last_ms);
}

void add_breaker(BreakerFigures& sum, const BreakerFigures& more) {
  if (sum.state == "closed" || more.state == "open") sum.state = more.state;
}

void add_store(StoreFigures& sum, const StoreFigures& more) {
  if (sum.kind.empty()) sum.kind = more.kind;
  sum.healthy &= more.healthy;
  sum.errors += more.errors;
  sum.keys += more.keys;
  sum.max_keys += more.max_keys;
  sum.overflowed += more.overflowed;
  sum.file_failing |= more.file_failing;
}

}  // namespace

std::string write_report(const Metrics& metrics, const Rules& rules) {
  const StoreStats& store = metrics.store;
  Figures figures{.admitted = metrics.admitted,
                  .refused = metrics.refused,
                  .unmatched = metrics.unmatched,
                  .store = {metrics.store_kind, store.healthy, store.store_errors, store.keys,
                            store.max_keys, store.overflowed, store.file && store.file->failing}};
  for (const PolicyMetrics& policy : metrics.policies)
    figures.policies.push_back(figures_of(policy, rules));
  for (const RefusedCaller& refused : metrics.most_refused)
    figures.most_refused.push_back(figures_of(refused));
  for (const BreakerMetrics& breaker : metrics.breakers)
    figures.breakers.push_back({breaker.upstream, breaker.policy, state_name(breaker.state)});
  return json_text(NodeReport{getpid(), std::move(figures)});
}

std::optional<NodeReport> read_report(const std::string& text) {
  try {
    return Json::parse(text).get<NodeReport>();
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

Figures sum_of(const std::vector<Figures>& nodes) {
  Figures sum;
  for (const Figures& node : nodes) {
    sum.admitted += node.admitted;
    sum.refused += node.refused;
    sum.unmatched += node.unmatched;
    merge(sum.policies, node.policies, [](const auto& policy) { return policy.name; }, add_policy);
    merge(
        sum.most_refused, node.most_refused,
        [](const auto& caller) { return std::tuple(caller.policy, caller.limit, caller.fields); },
        add_refused);
    merge(
        sum.breakers, node.breakers, [](const auto& breaker) { return breaker.policy; },
        add_breaker);
    add_store(sum.store, node.store);
  }
  std::ranges::sort(sum.most_refused, [](const RefusedFigures& a, const RefusedFigures& b) {
    return std::tie(b.count, a.fields) < std::tie(a.count, b.fields);
  });
  sum.most_refused.resize(std::min(sum.most_refused.size(), max_most_refused));
  return sum;
}

}  // namespace sluice::server::admin
