#include <algorithm>
#include <limits>
#include <random>

#include <sluice/limiter.hpp>
#include <sluice/outbound.hpp>

#include "kernel/reading.hpp"
#include "resilience/breaker.hpp"
#include "resilience/retrier.hpp"
#include "rules/field_check.hpp"
#include "rules/validate_resilience.hpp"
#include "time/calendar.hpp"
#include "time/steady_time.hpp"

namespace sluice {

using detail::as_duration;
using detail::Micros;
using detail::to_micros;

struct detail::OutboundState {
  explicit OutboundState(const OutboundOptions& options)
      : deadline(options.deadline.value_or(Duration::max())),
        timeout(options.timeout.value_or(Duration::max())),
        clock(options.clock),
        time(options.clock) {
    validate(options);
    if (options.retry) {
      std::random_device random;
      retrier.emplace(*options.retry, options.seed.value_or(std::uint64_t{random()} << 32));
    }
    if (options.breaker) breaker.emplace(*options.breaker, options.on_breaker_change);
    if (options.limit)
      within("limit", [&] { limiter.emplace(*options.limit, LimiterOptions{.clock = clock}); });
  }

  std::optional<CircuitBreaker> breaker;
  std::optional<Retrier> retrier;
  std::optional<Limiter> limiter;
  const Duration deadline;
  const Duration timeout;
  const std::shared_ptr<const Clock> clock;
  const SteadyTime time;
};

namespace {

constexpr Micros never = std::numeric_limits<Micros>::max();

Step give_up(GiveUp why, Duration retry_after = {}) {
  return {Step::Action::give_up, retry_after, why};
}

}  // namespace

std::string_view to_string(BreakerState state) {
  if (state == BreakerState::closed) return "closed";
  return state == BreakerState::open ? "open" : "half_open";
}

Outbound::Outbound(const OutboundOptions& options)
    : state_(std::make_shared<detail::OutboundState>(options)) {}

BreakerState Outbound::breaker_state() const {
  return state_->breaker ? state_->breaker->state() : BreakerState::closed;
}

std::optional<Duration> Outbound::read_retry_after(std::string_view value) const {
  return detail::parse_retry_after(value, as_duration(detail::wall_time(state_->clock.get())));
}

OutboundCall::OutboundCall(const Outbound& outbound, const CallOptions& options)
    : state_(*outbound.state_), safe_to_repeat_(options.safe_to_repeat), deadline_(never) {
  const Duration deadline = std::min(state_.deadline, options.deadline.value_or(Duration::max()));
  if (deadline != Duration::max()) deadline_ = state_.time.now() + to_micros(deadline);
}

OutboundCall::~OutboundCall() { drop_attempt(); }

Step OutboundCall::next() {
  if (attempting_) {
    drop_attempt();
    decided_ = give_up(GiveUp::abandoned);
  }
  if (decided_) {
    const Step step = *decided_;
    if (step.action == Step::Action::wait) decided_.reset();
    return step;
  }
  // Reading the clock would be most of the cost of a first attempt.
  const bool timed =
      attempts_ > 0 || deadline_ != never || (state_.breaker && state_.breaker->times_calls());
  const Micros now = timed ? state_.time.now() : 0;
  if (now < resume_at_) return {Step::Action::wait, as_duration(resume_at_ - now)};
  const Step step = begin_attempt(now);
  if (step.action == Step::Action::give_up) decided_ = step;
  return step;
}

Step OutboundCall::begin_attempt(Micros now) {
  if (now >= deadline_) return give_up(GiveUp::timed_out);
  if (auto& breaker = state_.breaker) {
    detail::CircuitBreaker::Entry entry{.pass = breaker->pass_if_closed()};
    if (!entry.pass) entry = breaker->enter(state_.time.now());
    if (!entry.pass) return give_up(GiveUp::breaker_open, as_duration(entry.retry_after));
    pass_ = *entry.pass;
  }
  attempting_ = true;
  if (state_.limiter) {
    if (const Decision decision = state_.limiter->decide(); !decision) {
      drop_attempt();
      return give_up(GiveUp::limited, decision.retry_after);
    }
  }
  if (++attempts_ == 1 && state_.retrier) state_.retrier->earn();
  began_ = now;
  return {Step::Action::attempt, time_for_attempt(now)};
}

void OutboundCall::report(AttemptResult result, Duration retry_after) {
  if (!attempting_) return;
  retry_after = std::max(retry_after, Duration::zero());
  if (result == AttemptResult::refused) {
    drop_attempt();
    --attempts_;
    decided_ = give_up(GiveUp::limited, retry_after);
    return;
  }
  attempting_ = false;
  const bool failed = result != AttemptResult::success;
  const Micros now = failed || state_.breaker ? state_.time.now() : 0;
  if (state_.breaker) state_.breaker->record(pass_, now, now - began_, failed);
  decided_ = failed ? after_failure(result, retry_after, now) : Step{Step::Action::done};
}

Step OutboundCall::after_failure(AttemptResult result, Duration retry_after, Micros now) {
  if (state_.retrier && (safe_to_repeat_ || result == AttemptResult::not_sent)) {
    const std::optional<Micros> wait = state_.retrier->wait(attempts_, to_micros(retry_after));
    const bool could_go = wait && now + *wait < deadline_ &&
                          !(state_.breaker && state_.breaker->is_open_at(now + *wait));
    if (could_go && state_.retrier->spend()) {
      resume_at_ = now + *wait;
      return {Step::Action::wait, as_duration(*wait)};
    }
  }
  const bool late = result == AttemptResult::timed_out || now >= deadline_;
  return give_up(late ? GiveUp::timed_out : GiveUp::failed, retry_after);
}

void OutboundCall::drop_attempt() {
  if (attempting_ && state_.breaker) state_.breaker->release(pass_);
  attempting_ = false;
}

Duration OutboundCall::restart_attempt() {
  began_ = state_.time.now();
  return time_for_attempt(began_);
}

Duration OutboundCall::time_for_attempt(Micros now) const {
  return std::min(state_.timeout, as_duration(std::max<Micros>(deadline_ - now, 0)));
}

Duration OutboundCall::time_left() const {
  return as_duration(std::max<Micros>(deadline_ - state_.time.now(), 0));
}

}  // namespace sluice
