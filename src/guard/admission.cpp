#include "guard/admission.hpp"

#include <chrono>
#include <utility>

namespace sluice::detail {

Admission::Need Admission::read(std::span<const Applied> policies, KeyReader& reader) {
  group_.charges.clear();
  group_.text.clear();
  sources_.clear();
  for (const Applied& policy : policies) {
    const KeyStatus status = read_limits(policy, reader);
    if (status == KeyStatus::needs_lookup) return Need::lookup;
    if (status == KeyStatus::refused) return Need::nothing;
  }
  if (!group_.charges.empty()) return Need::store;
  group_.status = GroupStatus::applied;
  return Need::nothing;
}

KeyStatus Admission::read_limits(const Applied& policy, KeyReader& reader) {
  const Plan& plan = *policy.plan;
  const auto read_key = [&](const KeyExpression& key, OnMissing on_missing, TextRange& range) {
    range.offset = static_cast<std::uint32_t>(group_.text.size());
    const KeyStatus status = reader.append(key, on_missing, policy.pattern, group_.text);
    range.size = static_cast<std::uint32_t>(group_.text.size()) - range.offset;
    return status;
  };
  KeyStatus status = KeyStatus::skipped;
  TextRange subject;
  TextRange shard;
  for (const PlannedLimit& limit : plan.limits) {
    if (!limit.repeats_key) status = read_key(limit.key, limit.on_missing, subject);
    if (status == KeyStatus::skipped) continue;
    if (status == KeyStatus::refused) {
      rejection_ = reader.rejection();
      rejection_->policy = plan.name;
      rejection_->limit = limit.label;
    }
    if (status != KeyStatus::found) return status;
    // The key holds this field, so it can be read.
    if (plan.shard && shard.size == 0) read_key(*plan.shard, OnMissing::shared, shard);
    group_.charges.push_back({.meter = limit.meter.get(), .subject = subject, .shard = shard});
    sources_.push_back({&plan, &limit});
  }
  return KeyStatus::found;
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
    if (charge.waived) continue;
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
