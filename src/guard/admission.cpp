#include "guard/admission.hpp"

#include <chrono>
#include <utility>

namespace sluice::detail {

Admission::Need Admission::read(std::span<const Applied> policies, KeyReader& reader) {
  group_.charges.clear();
  group_.text.clear();
  sources_.clear();
  for (const auto& [plan, pattern] : policies) {
    KeyStatus status = KeyStatus::skipped;
    TextRange subject;
    for (const PlannedLimit& limit : plan->limits) {
      if (!limit.repeats_key) {
        subject.offset = static_cast<std::uint32_t>(group_.text.size());
        status = reader.append(limit.key, limit.on_missing, pattern, group_.text);
        subject.size = static_cast<std::uint32_t>(group_.text.size()) - subject.offset;
      }
      if (status == KeyStatus::skipped) continue;
      if (status == KeyStatus::needs_lookup) return Need::lookup;
      if (status == KeyStatus::refused) {
        rejection_ = reader.rejection();
        rejection_->policy = plan->name;
        rejection_->limit = limit.label;
        return Need::nothing;
      }
      group_.charges.push_back({.meter = limit.meter.get(), .subject = subject});
      sources_.push_back({plan, &limit});
    }
  }
  if (!group_.charges.empty()) return Need::store;
  group_.status = GroupStatus::applied;
  return Need::nothing;
}

Permit Admission::permit() {
  if (rejection_) return Permit(std::move(*rejection_));
  if (group_.status == GroupStatus::applied) return admitted();
  if (group_.status == GroupStatus::refused) return limited();
  return Permit(Rejection{.reason = Reason::unavailable,
                          .message = "The service cannot check its limits now; try again later."});
}

Permit Admission::admitted() const {
  std::optional<Quota> tightest;
  for (const Charge& charge : group_.charges) {
    const Quota left = quota(charge.meter->spec().rule, charge.reading);
    if (!tightest ||
        std::pair(left.remaining, -left.reset) < std::pair(tightest->remaining, -tightest->reset)) {
      tightest = left;
    }
  }
  return Permit(tightest);
}

/// Answers for the limit with the longest wait, as only after that one would the call pass.
Permit Admission::limited() const {
  std::size_t slowest = 0;
  Micros longest = -1;
  for (std::size_t i = 0; i < group_.charges.size(); ++i) {
    const Charge& charge = group_.charges[i];
    if (charge.reading.fits) continue;
    const Micros needed = wait(charge.meter->spec().rule, charge.reading, charge.cost);
    if (needed <= longest) continue;
    longest = needed;
    slowest = i;
  }
  const auto& [plan, limit] = sources_[slowest];
  return Permit(Rejection{.reason = Reason::limited,
                          .message = limit->message,
                          .retry_after = std::chrono::microseconds(longest),
                          .policy = plan->name,
                          .limit = limit->label},
                quota(limit->meter->spec().rule, group_.charges[slowest].reading));
}

}  // namespace sluice::detail
