#include "guard/holding.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "thread/background.hpp"
#include "thread/signal.hpp"

namespace sluice::detail {

Holding::Holding(Runtime& runtime, Order&& order, Micros asked_at)
    : runtime_(runtime), order_(std::move(order)), taken_at_(asked_at) {
  const auto keep = [&](const Plan* plan) {
    if (plans_.empty() || plans_.back().get() != plan) plans_.push_back(plan->shared_from_this());
  };
  for (const Order::ChargeSource& source : order_.charges) {
    keep(source.plan);
    needs_finish_ |= source.limit->given.counts != Counts::all;
  }
  for (const Order::GateRequest& request : order_.gates) {
    keep(request.plan);
    needs_finish_ |= request.plan->gate != nullptr;
  }
  for (std::size_t i = 0; i < order_.claims.size(); ++i) {
    const auto& [plan, role, span] = order_.claims[i];
    keep(plan);
    if (!is_held(order_, i)) continue;
    needs_finish_ = true;
    const Micros lifetime = order_.group.claims[i].lifetime;
    const Micros period = (role == Role::lock || role == Role::place ? lifetime : work_lease) / 3;
    renewal_period_ = renewal_period_ == 0 ? period : std::min(renewal_period_, period);
    if (role == Role::lock) held_until_ = std::min(held_until_.load(), asked_at + lifetime);
  }
}

HoldingPtr Holding::begin(Runtime& runtime, Order&& order, Micros asked_at) {
  auto made = std::make_shared<Holding>(runtime, std::move(order), asked_at);
  Holding& holding = *made;
  holding.self_ = std::move(made);
  if (holding.renewal_period_ > 0) {
    const std::lock_guard lock(holding.mutex_);
    holding.schedule_renewal(asked_at + holding.renewal_period_);
  }
  return HoldingPtr(&holding);
}

void Holding::hand_over() { exceptions_ = needs_finish_ ? std::uncaught_exceptions() : 0; }

Duration Holding::held_for() const {
  const Micros until = held_until_;
  if (until == std::numeric_limits<Micros>::max()) return Duration::max();
  return lost() ? Duration() : as_duration(std::max<Micros>(until - runtime_.scheduler.now(), 0));
}

bool Holding::lost() const {
  if (held_until_ != std::numeric_limits<Micros>::max() && runtime_.scheduler.now() >= held_until_)
    lost_ = true;
  return lost_;
}

void Holding::schedule_renewal(Micros at) {
  renewal_ = runtime_.scheduler.at(at, [self = shared_from_this()] { self->renew(); });
}

Micros Holding::lock_lifetime(std::size_t index, Micros now) const {
  const Lock& rule = *order_.claims[index].plan->policy.lock;
  return std::min(to_micros(rule.lease), taken_at_ + to_micros(rule.max_hold) - now);
}

void Holding::renew() {
  {
    const std::lock_guard lock(mutex_);
    if (is_finished_) return;
    is_renewing_ = true;
  }
  const Micros now = runtime_.scheduler.now();
  const std::shared_ptr<Group> group = group_like(order_.group, Action::renew);
  for (std::size_t i = 0; i < order_.claims.size(); ++i) {
    Claim claim = order_.group.claims[i];
    if (order_.claims[i].role == Role::lock) claim.lifetime = lock_lifetime(i, now);
    if (is_held(order_, i) && claim.lifetime > 0) group->claims.push_back(std::move(claim));
  }
  runtime_.store->settle(*group,
                         [self = shared_from_this(), group, now] { self->renewed(*group, now); });
}

void Holding::renewed(const Group& group, Micros asked_at) {
  const bool failed = is_failure(group.status);
  // Once the lease has run out unrenewed, another may have held it meanwhile.
  if (!failed && !lost()) {
    Micros until = std::numeric_limits<Micros>::max();
    for (const Claim& claim : group.claims) {
      if (claim.space->spec().kind == ClaimKind::lock)
        until = std::min(until, claim.fits ? asked_at + claim.lifetime : 0);
    }
    held_until_ = until;
  }
  std::unique_lock lock(mutex_);
  is_renewing_ = false;
  if (!is_finished_)
    return schedule_renewal(failed ? runtime_.scheduler.now() + renewal_period_ / 8
                                   : asked_at + renewal_period_);
  const std::function<void()> go_on = std::exchange(after_renewal_, nullptr);
  lock.unlock();
  go_on();
}

void Holding::leave_gates(const Judge& judge) {
  for (const Order::GateRequest& request : order_.gates) {
    if (request.in_flight == 0) continue;
    std::optional<Gate::Sample> sample;
    if (const Ending ending = judge(*request.plan);
        request.plan->cap.adaptive && ending.work != Outcome::not_started) {
      const Micros now = runtime_.scheduler.now();
      sample = {now, now - request.entered_at, request.in_flight, ending.is_dropped};
    }
    request.plan->gate->leave(request.key, sample);
    if (!runtime_.room.is_empty()) runtime_.room.wake(gate_line(request));
  }
}

void Holding::finish(HoldingPtr holding, const Judge& judge, std::optional<std::string_view> reply,
                     std::function<void()> done) {
  settle(std::move(holding), judge, reply, std::move(done), Settlement::Caller::goes_on);
}

void Holding::finish(HoldingPtr holding, Outcome outcome, std::optional<std::string_view> reply) {
  const auto judge = [outcome](const Plan&) { return ending_of(outcome); };
  if (!may_block()) return finish(std::move(holding), judge, reply, [] {});
  // Kept, so that an engine's last owner is this thread, which then waits for the engine's to end.
  const std::shared_ptr<Holding> kept = holding->self_;
  Signal finished;
  settle(
      std::move(holding), judge, reply, [&finished] { finished.raise(); },
      Settlement::Caller::blocks);
  finished.wait();
}

void Holding::settle(HoldingPtr holding, const Judge& judge, std::optional<std::string_view> reply,
                     std::function<void()> done, Settlement::Caller caller) {
  const std::shared_ptr<Holding> self = std::move(holding.release()->self_);
  self->leave_gates(judge);
  const auto settlement = std::make_shared<Settlement>(
      self->runtime_, self->order_, judge, reply, [held = self, done = std::move(done)]() mutable {
        held.reset();
        done();
      });
  if (self->renewal_period_ > 0) {
    std::unique_lock lock(self->mutex_);
    self->is_finished_ = true;
    if (self->is_renewing_) {
      self->after_renewal_ = [settlement] { settlement->carry_out(Settlement::Caller::goes_on); };
      return;
    }
    lock.unlock();
    self->runtime_.scheduler.cancel(self->renewal_);
  }
  settlement->carry_out(caller);
}

void Holding::abandon() {
  if (exceptions_ && !needs_finish_) {
    const std::shared_ptr<Holding> last = std::move(self_);
    return;
  }
  const Outcome outcome = !exceptions_                                ? Outcome::not_started
                          : std::uncaught_exceptions() > *exceptions_ ? Outcome::failure
                                                                      : Outcome::unknown;
  finish(HoldingPtr(this), outcome, {});
}

}  // namespace sluice::detail
