#include "resilience/dependency_call.hpp"

#include <utility>

#include <sluice/error.hpp>

#include "resilience/race.hpp"
#include "resilience/timers.hpp"

namespace sluice::detail {
namespace {

void give_back(Permit& permit) {
  if (permit.needs_finish()) permit.finish(Outcome::not_started, std::nullopt, [] {});
}

}  // namespace

DependencyState::DependencyState(const DependencyOptions& options)
    : outbound({.deadline = options.deadline,
                .timeout = options.timeout,
                .retry = options.retry,
                .breaker = options.breaker,
                .limit = options.limit,
                .on_breaker_change = options.on_breaker_change,
                .clock = options.clock,
                .seed = options.seed}),
      guard(options.guard),
      clock(options.clock.get()),
      scheduler(scheduler_for(options.clock)) {
  if (options.limit && options.guard)
    throw ConfigError("limit", "cannot stand beside a guard; add it to the guard's policy");
}

Outcome Ending::outcome() const {
  if (result == AttemptResult::success) return Outcome::success;
  if (result == AttemptResult::not_sent || result == AttemptResult::refused)
    return Outcome::not_started;
  return result == AttemptResult::failed && error ? Outcome::failure : Outcome::unknown;
}

void DependencyCall::ask_guard(const Call& keys,
                               std::function<void(std::optional<Permit>)> answered) const {
  const Duration left = machine_.time_left();
  const Micros deadline = state_.scheduler->now() + to_micros(left);
  const auto race = std::make_shared<Race>(state_.scheduler);
  state_.guard->admit(keys, [race, answered](Permit permit) {
    race->win() ? answered(std::move(permit)) : give_back(permit);
  });
  if (left != Duration::max())
    race->expire_at(deadline, [answered = std::move(answered)] { answered(std::nullopt); });
}

std::optional<Duration> DependencyCall::take_answer(std::optional<Permit>& permit) {
  if (permit && !*permit) {
    rejection_ = permit->rejection();
    machine_.report(AttemptResult::refused, rejection_->retry_after);
    return std::nullopt;
  }
  if (permit) {
    const Duration time = machine_.restart_attempt();
    if (time > Duration::zero()) return time;
    give_back(*permit);
  }
  expired_at_guard_ = true;
  machine_.report(AttemptResult::refused);
  return std::nullopt;
}

void DependencyCall::end_attempt(const Ending& ending) {
  error_ = ending.error;
  machine_.report(ending.result, ending.retry_after);
}

CallFailure DependencyCall::failure(const Step& step) {
  return {.why = expired_at_guard_ ? GiveUp::timed_out : step.why,
          .retry_after = step.time,
          .attempts = machine_.attempts(),
          .error = std::move(error_),
          .rejection = std::move(rejection_)};
}

}  // namespace sluice::detail
