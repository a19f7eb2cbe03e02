#include "metrics/series.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "metrics/cells.hpp"

namespace sluice::detail {
namespace {

LimitMetrics read_limit(const LimitSeries& series) {
  const std::vector<std::uint64_t> sums = series.counters->sums();
  return {.id = series.id,
          .label = series.label,
          .key = series.key.text(),
          .dry_run = series.dry_run,
          .admitted = sums[LimitCells::admitted],
          .refused = sums[LimitCells::refused],
          .would_refuse = sums[LimitCells::would_refuse],
          .key_missing = sums[LimitCells::key_missing],
          .queued = sums[LimitCells::queued]};
}

PolicyMetrics read_policy(const PolicySeries& series) {
  const std::vector<std::uint64_t> sums = series.counters->sums();
  PolicyMetrics policy{
      .name = series.name,
      .matched = sums[PolicyCells::admitted] + sums[PolicyCells::refused_by_another],
      .admitted = sums[PolicyCells::admitted],
      .would_refuse = sums[PolicyCells::would_refuse],
      .key_missing = sums[PolicyCells::key_missing],
      .queued = sums[PolicyCells::queued],
      .queue_wait = PolicyCells::queue_wait.read(sums)};
  // A wait may be seen to end on one thread before it is seen to begin on another.
  policy.waiting = policy.queued - std::min(policy.queued, policy.queue_wait.count);
  for (const Reason reason : PolicyCells::reasons)
    policy.matched += policy.refused[reason] = sums[PolicyCells::refused(reason)];
  for (const Trigger trigger : PolicyCells::triggers) {
    if (series.has_fallback) policy.fallbacks[trigger] = sums[PolicyCells::fallback(trigger)];
  }
  return policy;
}

}  // namespace

void GuardSeries::add(std::shared_ptr<const PolicySeries> series) {
  series_.push_front(std::move(series));
  if (series_.size() > 2 * size_after_sweep_) sweep();
}

SeriesList GuardSeries::list() {
  sweep();
  return {series_.begin(), series_.end()};
}

void GuardSeries::sweep() {
  std::set<std::string_view> newer;
  std::size_t gone = 0;
  for (std::shared_ptr<const PolicySeries>& series : series_) {
    const std::string_view name = series->name;
    if (series.use_count() == 1 && (newer.contains(name) || ++gone > max_gone)) {
      series.reset();
    } else {
      newer.insert(name);
    }
  }
  std::erase(series_, nullptr);
  size_after_sweep_ = series_.size();
}

std::vector<PolicyMetrics> read_policies(const SeriesList& list) {
  std::multimap<std::string_view, const PolicySeries*> by_name;
  for (const auto& series : list) by_name.emplace(series->name, series.get());
  std::vector<PolicyMetrics> policies;
  for (const auto& [name, series] : by_name) {
    if (policies.empty() || policies.back().name != name) policies.push_back(read_policy(*series));
    PolicyMetrics& policy = policies.back();
    if (series->in_flight) policy.in_flight = series->in_flight();
    for (const LimitSeries& limit : series->limits) {
      if (std::ranges::find(policy.limits, limit.id, &LimitMetrics::id) == policy.limits.end())
        policy.limits.push_back(read_limit(limit));
    }
  }
  return policies;
}

}  // namespace sluice::detail
