#include "replay/tally.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "replay/threshold.hpp"
#include "replay/wording.hpp"

namespace sluice::replay {
namespace {

using namespace std::chrono_literals;
using VerdictKind = LimitVerdict::Kind;

constexpr std::size_t most_steps = 240;

/// A multiple of `step` that a person would choose.
Duration next_step(Duration step) {
  constexpr std::array<Duration, 12> steps{5s,    10s, 30s, 1min, 5min, 10min,
                                           30min, 1h,  3h,  6h,   12h,  24h};
  const auto* longer = std::ranges::upper_bound(steps, step);
  return longer == steps.end() ? 2 * step : *longer;
}

Timeline coarser(const Timeline& fine) {
  Timeline coarse{.step = next_step(fine.step)};
  coarse.start = fine.start - fine.start % coarse.step;
  Duration time = fine.start;
  for (const Timeline::Step& step : fine.steps) {
    coarse.steps.resize((time - coarse.start) / coarse.step + 1);
    coarse.steps.back().admitted += step.admitted;
    coarse.steps.back().refused += step.refused;
    coarse.steps.back().flagged += step.flagged;
    time += fine.step;
  }
  return coarse;
}

}  // namespace

LimitTally::LimitTally(std::string policy, const RehearsedLimit& rule)
    : totals_{.policy = std::move(policy), .rule = rule, .span = rule.limit.per} {}

void LimitTally::add(const LoggedRequest& request, const LimitVerdict& verdict) {
  Caller& caller = callers_[verdict.key_hash];
  if (caller.totals.requests++ == 0) {
    caller.totals.name = caller_name(verdict, request);
    caller.is_overridden = verdict.is_overridden;
  }
  ++totals_.requests;
  saw_whole_seconds_ |= request.in_whole_seconds;
  count_verdict(verdict.kind, caller.totals);
  if (!verdict.counts) return;
  const std::int64_t sum = caller.window.add(request.time, totals_.rule.limit.cost, totals_.span);
  caller.totals.peak = std::max(caller.totals.peak, sum);
  if (totals_.rule.is_shared) add_to_period(request.time, sum);
}

void LimitTally::count_verdict(VerdictKind kind, CallerReport& caller) {
  if (kind == VerdictKind::fits) return;
  totals_.queued += kind == VerdictKind::queued;
  totals_.refused += kind == VerdictKind::refused || kind == VerdictKind::banned;
  totals_.banned += kind == VerdictKind::banned;
  totals_.would_refuse += kind == VerdictKind::would_refuse;
  totals_.may_refuse += kind == VerdictKind::may_refuse;
  if (kind != VerdictKind::queued && caller.over++ == 0) ++totals_.callers_over;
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
  if (saw_whole_seconds_) report.span = std::max<Duration>(report.span, 1s);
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

Tally::Tally(const Rules& rules, const std::vector<RehearsedLimit>& limits) {
  for (const auto& [name, policy] : rules.policies) totals_.policies.push_back({name});
  for (const RehearsedLimit& limit : limits)
    limits_.push_back(std::make_unique<LimitTally>(totals_.policies[limit.policy].name, limit));
}

void Tally::add(std::span<const DecidedRequest> decided) {
  for (const auto prefetch : {&LimitTally::prefetch_slot, &LimitTally::prefetch_caller}) {
    for (const DecidedRequest& each : decided) {
      for (const LimitVerdict& verdict : each.verdicts.limits)
        (*limits_[verdict.limit].*prefetch)(verdict.key_hash);
    }
  }
  for (const DecidedRequest& each : decided) add_request(each.request, each.verdicts);
}

void Tally::add_request(const LoggedRequest& request, const Verdicts& verdicts) {
  Timeline::Step& step = step_at(request.time);
  totals_.to = request.time;
  for (const std::size_t policy : verdicts.policies) ++totals_.policies[policy].requests;
  for (const LimitVerdict& verdict : verdicts.limits) limits_[verdict.limit]->add(request, verdict);
  if (verdicts.rejection) {
    ++totals_.refused;
    ++step.refused;
    if (verdicts.rejection->reason != Reason::limited)
      add_other_refusal(request, *verdicts.rejection);
    return;
  }
  const auto any = [&](VerdictKind kind) {
    return std::ranges::count(verdicts.limits, kind, &LimitVerdict::kind) > 0;
  };
  ++totals_.admitted;
  ++step.admitted;
  totals_.would_refuse += any(VerdictKind::would_refuse);
  totals_.may_refuse += any(VerdictKind::may_refuse);
  totals_.queued += any(VerdictKind::queued);
  step.flagged += any(VerdictKind::would_refuse) || any(VerdictKind::may_refuse);
}

Timeline::Step& Tally::step_at(Duration time) {
  Timeline& timeline = totals_.timeline;
  if (time < step_end_) return timeline.steps.back();
  if (timeline.steps.empty()) {
    totals_.from = time;
    timeline.start = time - time % timeline.step;
  }
  const auto index = [&] {
    return static_cast<std::size_t>((time - timeline.start) / timeline.step);
  };
  while (index() >= most_steps) timeline = coarser(timeline);
  timeline.steps.resize(index() + 1);
  step_end_ = time - time % timeline.step + timeline.step;
  return timeline.steps.back();
}

void Tally::add_other_refusal(const LoggedRequest& request, const Rejection& rejection) {
  OtherRefusal& other = other_refusals_[{rejection.status(), rejection.policy, rejection.message}];
  if (other.requests++ > 0) return;
  // A query may hold a credential.
  const std::string_view path = request.target.substr(0, request.target.find('?'));
  other = {rejection.status(), rejection.policy, rejection.message, 1,
           shown(fmt::format("{} {} {}", request.peer, request.method, path))};
}

Report Tally::report(std::size_t top) const {
  Report report = totals_;
  for (const auto& limit : limits_) report.limits.push_back(limit->report(top));
  for (const auto& [reason, other] : other_refusals_) report.other_refusals.push_back(other);
  return report;
}

}  // namespace sluice::replay
