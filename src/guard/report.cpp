#include "guard/report.hpp"

#include <algorithm>
#include <utility>

#include "key/caller.hpp"
#include "rules/path.hpp"
#include "time/calendar.hpp"

namespace sluice::detail {

/// Two readings of the clock would add a fifth to a decision in memory. So a thread that decides
/// in quick succession times one in 61: a prime, which a pattern in the calls is unlikely to match.
[[gnu::noinline]] void Report::start_timing(Counters::Cell* row) {
  constexpr std::uint64_t busy_skip = 60;
  constexpr std::chrono::nanoseconds busy_gap = std::chrono::milliseconds(10);
  began_ = std::chrono::steady_clock::now();
  weight_ = 1;
  if (row == nullptr) return;
  const auto now = static_cast<std::uint64_t>(Duration(began_.time_since_epoch()).count());
  const std::uint64_t gap = now - row[EngineCells::timed_at].exchange(now);
  const std::uint64_t skip = std::cmp_less(gap, busy_gap.count()) ? busy_skip : 0;
  weight_ += row[EngineCells::skipped].exchange(skip);
  row[EngineCells::left_to_skip] = skip;
}

[[gnu::noinline]] void Report::stop_timing() const {
  EngineCells::decision_time.add(monitor_->totals,
                                 std::chrono::steady_clock::now() - began_ - waited_, weight_);
}

[[gnu::noinline]] void Report::note_arrival(const KeySettings& keys, const Call& call) {
  arrival_ = std::make_unique<Arrival>();
  arrival_->time = as_duration(wall_time(monitor_->clock.get()));
  if (const HttpRequest* request = call.http) {
    arrival_->method = request->method;
    arrival_->path =
        path_of(request->target).value_or(request->target.substr(0, request->target.find('?')));
  }
  if (const std::optional<Address> address = keys.proxies().client_of(call).address) {
    KeyBuffer text;
    address->append_key(text);
    add_field(arrival_->caller, caller_field({.kind = FieldKind::ip}, text_of(text)));
  }
}

void Report::count_refusal(const PlannedLimit& limit, std::string_view subject) const {
  if (monitor_ == nullptr) return;
  limit.counters->add(LimitCells::refused);
  monitor_->refused_callers.add(limit.tag, subject, monitor_->time.now());
}

void Report::count_round_trip(const Group& group, Micros time) const {
  const auto fell_back = [](const auto& operation) {
    return operation.venue == Venue::memory || operation.venue == Venue::waived;
  };
  if (monitor_ == nullptr || is_failure(group.status) ||
      std::ranges::any_of(group.charges, fell_back) || std::ranges::any_of(group.claims, fell_back))
    return;
  EngineCells::round_trip.add(monitor_->totals, as_duration(time));
}

void Report::begin_wait(const Plan& plan) const {
  if (monitor_ != nullptr) plan.counters->add(PolicyCells::queued);
}

void Report::end_wait(const Plan& plan, Micros time) {
  waited_ += as_duration(time);
  if (monitor_ != nullptr) PolicyCells::queue_wait.add(*plan.counters, as_duration(time));
}

/// One that names no policy, as when the store fails, is every policy's.
[[gnu::noinline]] void Report::count_rejection(std::span<const Applied> policies,
                                               const Rejection& rejection) const {
  monitor_->totals.add(EngineCells::refused);
  for (const Applied& policy : policies) {
    const bool is_its_own = rejection.policy.empty() || rejection.policy == policy.plan->name;
    policy.plan->counters->add(is_its_own ? PolicyCells::refused(rejection.reason)
                                          : std::size_t{PolicyCells::refused_by_another});
  }
}

[[gnu::noinline]] void Report::count_remarks(std::span<const Applied> policies,
                                             const Permit& permit,
                                             std::span<const Remark> remarks) const {
  for (const Applied& policy : policies) {
    bool would_refuse = false;
    bool lacks_key = false;
    for (const auto& [plan, limit, what] : remarks) {
      if (plan != policy.plan || (what == LimitCells::would_refuse && !permit)) continue;
      count(*limit, what);
      would_refuse |= what == LimitCells::would_refuse;
      lacks_key |= what == LimitCells::key_missing;
    }
    if (would_refuse) policy.plan->counters->add(PolicyCells::would_refuse);
    if (lacks_key) policy.plan->counters->add(PolicyCells::key_missing);
  }
}

[[gnu::noinline]] void Report::publish(std::span<const Applied> policies, const Permit& permit) {
  boost::container::small_vector<std::string_view, 4> names;
  for (const Applied& policy : policies) names.emplace_back(policy.plan->name);
  if (monitor_->on_decision) {
    monitor_->on_decision({.permit = permit,
                           .policies = {names.data(), names.size()},
                           .time = arrival_->time,
                           .method = arrival_->method,
                           .path = arrival_->path,
                           .caller = arrival_->caller,
                           .waited = waited_});
  }
  if (!monitor_->log.is_on() || !monitor_->log.takes(permit)) return;
  LoggedDecision decision{
      std::move(*arrival_), {names.begin(), names.end()}, std::nullopt, permit.dry_run(), waited_};
  if (!permit) {
    // Without the message and the stored reply, which may be large.
    const Rejection& rejection = permit.rejection();
    decision.rejection = {.reason = rejection.reason,
                          .retry_after = rejection.retry_after,
                          .policy = rejection.policy,
                          .limit = rejection.limit};
  }
  monitor_->log.add(std::move(decision));
}

}  // namespace sluice::detail
