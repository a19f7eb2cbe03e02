#include <utility>

#include <sluice/dependency.hpp>

#include "resilience/dependency_call.hpp"
#include "resilience/timers.hpp"
#include "thread/background.hpp"
#include "thread/signal.hpp"

// The blocking driver.
namespace sluice {
namespace {

using detail::to_micros;

const char* describe(GiveUp why) {
  switch (why) {
    case GiveUp::timed_out:
      return "the call ran out of time";
    case GiveUp::breaker_open:
      return "the call was not sent, as the dependency's circuit breaker is open";
    case GiveUp::limited:
      return "the call was not sent, as the dependency's limit refused it";
    case GiveUp::abandoned:
      return "the attempt was dropped without succeed() or fail()";
    case GiveUp::failed:
      break;
  }
  return "the dependency failed";
}

std::optional<Permit> await_guard(const detail::DependencyCall& call, const Call& keys) {
  std::optional<Permit> permit;
  detail::Signal answered;
  call.ask_guard(keys, [&](std::optional<Permit> answer) {
    permit = std::move(answer);
    answered.raise();
  });
  answered.wait();
  return permit;
}

std::exception_ptr error_of(const std::function<void(Attempt&)>& work, Attempt& attempt) {
  try {
    work(attempt);
    return nullptr;
  } catch (...) {
    // What cannot be held is the cancellation of this thread, which must go on.
    if (!std::current_exception()) throw;
    return std::current_exception();
  }
}

}  // namespace

CallError::CallError(const CallFailure& failure)
    : std::runtime_error(describe(failure.why)),
      why_(failure.why),
      retry_after_(failure.retry_after) {}

void CallFailure::raise() const {
  if (error && (why == GiveUp::failed || why == GiveUp::timed_out)) std::rethrow_exception(error);
  throw CallError(*this);
}

Dependency::Dependency(const DependencyOptions& options)
    : state_(std::make_shared<detail::DependencyState>(options)) {}

BreakerState Dependency::breaker_state() const { return state_->outbound.breaker_state(); }

std::optional<Duration> Dependency::read_retry_after(std::string_view value) const {
  return state_->outbound.read_retry_after(value);
}

std::optional<CallFailure> Dependency::run(const std::function<void(Attempt&)>& work,
                                           const CallOptions& options, const Call& keys) const {
  detail::require_may_block();
  detail::Scheduler& scheduler = *state_->scheduler;
  detail::DependencyCall call(*state_, options);
  for (;;) {
    const Step step = call.next();
    if (step.action == Step::Action::done) return std::nullopt;
    if (step.action == Step::Action::give_up) return call.failure(step);
    if (step.action == Step::Action::wait) {
      detail::sleep_until(call.resumes_at(), state_->clock, scheduler);
      continue;
    }

    std::optional<Permit> permit = state_->guard ? await_guard(call, keys) : std::nullopt;
    const std::optional<Duration> time = state_->guard ? call.take_answer(permit) : step.time;
    if (!time) continue;

    Attempt attempt(call.attempts(), *time);
    const bool timed = *time != Duration::max();
    const detail::Micros due = timed ? scheduler.now() + to_micros(*time) : 0;
    const std::exception_ptr error = error_of(work, attempt);
    const AttemptResult seen = !error                            ? AttemptResult::success
                               : timed && scheduler.now() >= due ? AttemptResult::timed_out
                                                                 : AttemptResult::failed;
    const detail::Ending ending{attempt.result_.value_or(seen), attempt.retry_after_, error};
    call.end_attempt(ending);
    if (permit && permit->needs_finish()) permit->finish(ending.outcome());
    if (error && ending.result == AttemptResult::success) std::rethrow_exception(error);
  }
}

}  // namespace sluice
