#include "replay/tally.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include <fmt/format.h>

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

Tally::Tally(const Rules& rules) {
  for (const auto& [name, policy] : rules.policies) totals_.policies.push_back({name});
}

void Tally::add(const LoggedRequest& request, const Verdicts& verdicts) {
  Timeline::Step& step = step_at(request.time);
  totals_.to = request.time;
  for (const std::size_t policy : verdicts.policies) ++totals_.policies[policy].requests;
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

Report Tally::report() const {
  Report report = totals_;
  for (const auto& [reason, other] : other_refusals_) report.other_refusals.push_back(other);
  return report;
}

}  // namespace sluice::replay
