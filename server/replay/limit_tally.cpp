#include "replay/limit_tally.hpp"

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "replay/packed_request.hpp"
#include "replay/threshold.hpp"
#include "replay/wording.hpp"

namespace sluice::replay {
namespace {

std::string name_of(const Batch& batch, const Sighting& seen) {
  const std::string_view key = std::string_view(batch.keys).substr(seen.key_at, seen.key_size);
  std::string_view packed = std::string_view(batch.packed).substr(seen.request_at);
  std::vector<Field> fields;
  return caller_name(key, take_packed(packed, fields));
}

}  // namespace

LimitTally::LimitTally(std::string policy, const RehearsedLimit& rule)
    : totals_{.policy = std::move(policy), .rule = rule, .span = rule.limit.per} {}

void LimitTally::add(const Batch& batch, const Sighting& seen) {
  Caller& caller = callers_[seen.key_hash];
  if (caller.totals.requests++ == 0) {
    caller.totals.name = name_of(batch, seen);
    caller.is_overridden = seen.is_overridden;
  }
  ++totals_.requests;
  saw_whole_seconds_ |= seen.in_whole_seconds;
  count_verdict(seen.kind, caller.totals);
  if (!seen.counts) return;
  const std::int64_t sum = caller.window.add(seen.time, totals_.rule.limit.cost, totals_.span);
  caller.totals.peak = std::max(caller.totals.peak, sum);
  if (totals_.rule.is_shared) add_to_period(seen.time, sum);
}

void LimitTally::count_verdict(LimitVerdict::Kind kind, CallerReport& caller) {
  using enum LimitVerdict::Kind;
  if (kind == fits) return;
  totals_.queued += kind == queued;
  totals_.refused += kind == refused || kind == banned;
  totals_.banned += kind == banned;
  totals_.would_refuse += kind == would_refuse;
  totals_.may_refuse += kind == may_refuse;
  if (kind != queued && caller.over++ == 0) ++totals_.callers_over;
}

void LimitTally::add_to_period(Duration time, std::int64_t sum) {
  if (time >= period_end_) {
    if (period_peak_ > 0) ++totals_.peaks[std::exchange(period_peak_, 0)];
    period_end_ = time - time % totals_.span + totals_.span;
  }
  period_peak_ = std::max(period_peak_, sum);
}

LimitReport LimitTally::report(std::size_t top) const {
  LimitReport report = totals_;
  report.callers = callers_.values().size();
  if (saw_whole_seconds_) report.span = std::max<Duration>(report.span, std::chrono::seconds(1));
  if (period_peak_ > 0) ++report.peaks[period_peak_];
  std::vector<const CallerReport*> ranked;
  ranked.reserve(callers_.values().size());
  for (const Caller& caller : callers_.values()) {
    ranked.push_back(&caller.totals);
    if (!report.rule.is_shared && !caller.is_overridden && caller.totals.peak > 0)
      ++report.peaks[caller.totals.peak];
  }
  report.suggestion = suggest_threshold(report.peaks, report.rule.limit.counts);

  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(top, ranked.size()));
  std::partial_sort(ranked.begin(), last, ranked.end(), [](const auto* a, const auto* b) {
    return std::tie(b->over, b->peak, b->requests, a->name) <
           std::tie(a->over, a->peak, a->requests, b->name);
  });
  for (auto caller = ranked.begin(); caller != last; ++caller)
    report.top.emplace_back(**caller).name = shown((*caller)->name);
  return report;
}

LimitTallies::LimitTallies(const std::vector<PolicyReport>& policies,
                           const std::vector<RehearsedLimit>& limits) {
  for (const RehearsedLimit& limit : limits)
    limits_.push_back(std::make_unique<LimitTally>(policies[limit.policy].name, limit));
}

void LimitTallies::add(const Batch& batch) {
  // Each caller is two cache misses away, and those of the next few are begun meanwhile.
  constexpr std::size_t ahead = 8;
  const std::vector<Sighting>& all = batch.sightings;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i + 2 * ahead < all.size()) {
      const Sighting& later = all[i + 2 * ahead];
      const Sighting& soon = all[i + ahead];
      limits_[later.limit]->prefetch_slot(later.key_hash);
      limits_[soon.limit]->prefetch_caller(soon.key_hash);
    }
    limits_[all[i].limit]->add(batch, all[i]);
  }
}

std::vector<LimitReport> LimitTallies::report(std::size_t top) const {
  std::vector<LimitReport> reports;
  reports.reserve(limits_.size());
  for (const auto& limit : limits_) reports.push_back(limit->report(top));
  return reports;
}

}  // namespace sluice::replay
