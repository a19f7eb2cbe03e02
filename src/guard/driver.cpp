#include "guard/driver.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "guard/owned_call.hpp"
#include "thread/background.hpp"
#include "thread/signal.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {
namespace {

using Need = Admission::Need;

/// The most calls that wait at once on account of one policy.
constexpr std::int64_t max_waiting = 10'000;

/// Takes the steps that need no waiting.
Need hurry(Admission& admission, Need need, Store& store) {
  while (need == Need::store && store.try_execute(admission.group())) need = admission.advance();
  return need;
}

/// An admission that has to wait, and what must live as long.
class Run final : public WaitingRoom::Waiter, public std::enable_shared_from_this<Run> {
 public:
  Run(Admission&& admission, std::span<const Applied> policies, const Call& call,
      AdmitCallback done)
      : runtime_(policies.front().plan->runtime()),
        admission_(std::move(admission)),
        done_(std::move(done)) {
    for (const Applied& policy : policies) {
      plans_.push_back(policy.plan->shared_from_this());
      policies_.push_back({policy.plan});
    }
    if (admission_.may_read_again()) call_ = std::make_unique<OwnedCall>(policies, call);
  }

  /// For a caller that blocks, and so keeps the plans alive itself. Its thread is then their last
  /// owner, and waits for the engine's threads to end.
  Run& borrowing() {
    plans_.clear();
    return *this;
  }

  /// Fetches a need that `hurry` has left.
  void fetch(Need need) {
    switch (need) {
      case Need::call:
        return proceed(admission_.read(call_->policies(), call_->call()));
      case Need::lookup:
        return call_->policies().front().plan->context->keys.lookup()->ask(
            admission_.session(), [self = shared_from_this()](LookupAnswer answer) {
              self->proceed(self->admission_.answer(std::move(answer)));
            });
      case Need::store:
        return ask_store();
      case Need::release:
      case Need::time:
        return wait(need);
      case Need::undoing:
        stop_waiting();
        return Holding::finish(
            admission_.take_holding(), [](const Plan&) { return ending_of(Outcome::not_started); },
            {}, advancing());
      case Need::nothing:
        stop_waiting();
        return done_(admission_.permit({policies_.data(), policies_.size()}));
    }
  }

  void nudge() override {
    std::unique_lock lock(mutex_);
    is_nudged_ = !alarm_;
    if (!alarm_) return;
    const Scheduler::Ticket alarm = *std::exchange(alarm_, std::nullopt);
    lock.unlock();
    runtime_.scheduler.cancel(alarm);
    proceed(admission_.advance());
  }

 private:
  void proceed(Need need) { fetch(hurry(admission_, need, *runtime_.store)); }

  std::function<void()> advancing() {
    return [self = shared_from_this()] { self->proceed(self->admission_.advance()); };
  }

  void ask_store() {
    submitted_at_ = system_time();
    runtime_.store->submit(admission_.group(), [self = shared_from_this()] {
      Admission& admission = self->admission_;
      admission.report().count_round_trip(admission.group(), system_time() - self->submitted_at_);
      self->proceed(admission.advance());
    });
  }

  void wait(Need need) {
    const WaitingRoom::Wanted wanted =
        need == Need::release ? admission_.wanted() : WaitingRoom::Wanted{};
    if (counted_by_ != &admission_.awaited() || wanted.key != wanted_.key) {
      stop_waiting();
      counted_by_ = &admission_.awaited();
      if (++counted_by_->waiting > max_waiting) return proceed(admission_.give_up());
      wanted_ = wanted;
      waiting_since_ = runtime_.scheduler.now();
      admission_.note_wait();
      if (need == Need::release) place_ = runtime_.room.join(wanted_, shared_from_this());
    }
    if (need == Need::time) return void(runtime_.scheduler.at(admission_.wake_at(), advancing()));
    const std::lock_guard lock(mutex_);
    // A release during the last attempt may have come too late for it.
    const Micros at = std::exchange(is_nudged_, false) ? 0 : admission_.wake_at();
    alarm_ = runtime_.scheduler.at(at, [self = shared_from_this()] { self->nudge(); });
  }

  void stop_waiting() {
    if (const std::optional<Micros> since = std::exchange(waiting_since_, std::nullopt))
      admission_.report().end_wait(*counted_by_, runtime_.scheduler.now() - *since);
    if (counted_by_ != nullptr) --std::exchange(counted_by_, nullptr)->waiting;
    if (place_) runtime_.room.leave(wanted_, *std::exchange(place_, std::nullopt));
  }

  /// First, so that the store outlives the admission.
  boost::container::small_vector<std::shared_ptr<const Plan>, 2> plans_;
  boost::container::small_vector<Applied, 2> policies_;
  Runtime& runtime_;
  Admission admission_;
  std::unique_ptr<OwnedCall> call_;
  AdmitCallback done_;

  Micros submitted_at_ = 0;
  const Plan* counted_by_ = nullptr;
  std::optional<Micros> waiting_since_;
  WaitingRoom::Wanted wanted_;
  std::optional<WaitingRoom::Place> place_;
  std::mutex mutex_;
  /// Set while it sleeps in a line.
  std::optional<Scheduler::Ticket> alarm_;
  bool is_nudged_ = false;
};

/// Calls `start(give)`, and blocks until something is given.
template <class Value>
Value await(const auto& start) {
  std::optional<Value> value;
  Signal given;
  start([&value, &given](Value result) {
    value.emplace(std::move(result));
    given.raise();
  });
  given.wait();
  return std::move(*value);
}

[[gnu::noinline]] Permit finish_blocking(Admission& admission, Need need,
                                         std::span<const Applied> policies, const Call& call) {
  require_may_block();
  admission.group().is_awaited = need == Need::store;
  Permit permit = await<Permit>([&](auto give) {
    std::make_shared<Run>(std::move(admission), policies, call, give)->borrowing().fetch(need);
  });
  Admission::adopt(permit);
  return permit;
}

[[gnu::noinline]] void finish_with_callback(Admission& admission, Need need,
                                            std::span<const Applied> policies, const Call& call,
                                            AdmitCallback& done) {
  std::make_shared<Run>(std::move(admission), policies, call, std::move(done))->fetch(need);
}

}  // namespace

LookupAnswer look_up_user(const Context& context, const Session& session) {
  require_may_block();
  return await<LookupAnswer>([&](auto give) { context.keys.lookup()->ask(session, give); });
}

[[gnu::flatten]] Permit admit_blocking(std::span<const Applied> policies, const Call& call,
                                       Refunds refunds, Strikes strikes) {
  Runtime& runtime = policies.front().plan->runtime();
  Admission admission(runtime, refunds, strikes);
  const Need need = hurry(admission, admission.begin(policies, call), *runtime.store);
  if (need == Need::nothing) return admission.permit(policies);
  return finish_blocking(admission, need, policies, call);
}

[[gnu::flatten]] void admit_with_callback(std::span<const Applied> policies, const Call& call,
                                          AdmitCallback done, Refunds refunds) {
  Runtime& runtime = policies.front().plan->runtime();
  Admission admission(runtime, refunds);
  const Need need = hurry(admission, admission.begin(policies, call), *runtime.store);
  if (need == Need::nothing) return done(admission.permit(policies));
  finish_with_callback(admission, need, policies, call, done);
}

}  // namespace sluice::detail
