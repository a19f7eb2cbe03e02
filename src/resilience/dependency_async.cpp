#include <stdexcept>
#include <utility>

#include <sluice/dependency.hpp>

#include "guard/owned_call.hpp"
#include "resilience/dependency_call.hpp"
#include "resilience/race.hpp"

// The driver with callbacks.
namespace sluice {
namespace detail {
namespace {

/// Kept alive by whatever it waits for. Each wait has one winner, which alone goes on with it.
class AsyncCall : public std::enable_shared_from_this<AsyncCall> {
 public:
  using Begin = std::function<void(std::shared_ptr<OpenAttempt>)>;
  using Done = std::function<void(void*, CallFailure)>;

  AsyncCall(std::shared_ptr<const DependencyState> state, Begin begin, Done done,
            const CallOptions& options, const Call& keys)
      : state_(std::move(state)),
        begin_(std::move(begin)),
        done_(std::move(done)),
        call_(*state_, options) {
    if (state_->guard) keys_.emplace(std::span<const Applied>(), keys);
  }

  void advance();
  /// With no `ending` the attempt was abandoned.
  void end_attempt(const std::optional<Ending>& ending, std::shared_ptr<void> value = {});

 private:
  void ask_guard();
  void begin_attempt(Duration timeout);

  const std::shared_ptr<const DependencyState> state_;
  const Begin begin_;
  Done done_;
  std::optional<OwnedCall> keys_;
  DependencyCall call_;
  std::optional<Permit> permit_;
  std::shared_ptr<void> value_;
};

}  // namespace

/// What the copies of an `AsyncAttempt` share.
class OpenAttempt {
 public:
  using Finish = std::function<void(const std::optional<Ending>&, std::shared_ptr<void>)>;

  OpenAttempt(std::int64_t attempt, Duration time, std::shared_ptr<Race> contest, Finish finish)
      : number(attempt), timeout(time), race(std::move(contest)), finish_(std::move(finish)) {}
  OpenAttempt(const OpenAttempt&) = delete;
  OpenAttempt& operator=(const OpenAttempt&) = delete;
  ~OpenAttempt() { end(std::nullopt); }

  void end(const std::optional<Ending>& ending, std::shared_ptr<void> value = {}) {
    if (race->win()) std::exchange(finish_, nullptr)(ending, std::move(value));
  }

  const std::int64_t number;
  const Duration timeout;
  const std::shared_ptr<Race> race;

 private:
  Finish finish_;
};

void AsyncCall::advance() {
  const Step step = call_.next();
  if (step.action == Step::Action::attempt)
    return state_->guard ? ask_guard() : begin_attempt(step.time);
  if (step.action == Step::Action::wait) {
    state_->scheduler->at(call_.resumes_at(), [self = shared_from_this()] { self->advance(); });
    return;
  }
  const bool succeeded = step.action == Step::Action::done;
  std::exchange(done_, nullptr)(value_.get(), succeeded ? CallFailure() : call_.failure(step));
}

void AsyncCall::ask_guard() {
  call_.ask_guard(keys_->call(), [self = shared_from_this()](std::optional<Permit> permit) {
    const std::optional<Duration> timeout = self->call_.take_answer(permit);
    if (!timeout) return self->advance();
    self->permit_ = std::move(permit);
    self->begin_attempt(*timeout);
  });
}

void AsyncCall::begin_attempt(Duration timeout) {
  const auto self = shared_from_this();
  const Micros due = state_->scheduler->now() + to_micros(timeout);
  const auto open = std::make_shared<OpenAttempt>(
      call_.attempts(), timeout, std::make_shared<Race>(state_->scheduler),
      [self](const std::optional<Ending>& ending, std::shared_ptr<void> value) {
        self->end_attempt(ending, std::move(value));
      });
  try {
    begin_(open);
  } catch (...) {
    open->end(Ending{.error = std::current_exception()});
  }
  if (timeout == Duration::max()) return;
  open->race->expire_at(due, [self] { self->end_attempt(Ending{AttemptResult::timed_out}); });
}

void AsyncCall::end_attempt(const std::optional<Ending>& ending, std::shared_ptr<void> value) {
  value_ = std::move(value);
  if (ending) call_.end_attempt(*ending);
  std::optional<Permit> permit = std::exchange(permit_, std::nullopt);
  if (!permit || !permit->needs_finish()) return advance();
  // A retry would collide with a lock or claim that this attempt still held.
  permit->finish(ending ? ending->outcome() : Outcome::unknown, std::nullopt,
                 [self = shared_from_this()] { self->advance(); });
}

}  // namespace detail

std::int64_t AnyAsyncAttempt::number() const { return open_->number; }
Duration AnyAsyncAttempt::timeout() const { return open_->timeout; }
bool AnyAsyncAttempt::is_over() const { return open_->race->is_over(); }

void AnyAsyncAttempt::fail(std::exception_ptr error) const {
  open_->end(detail::Ending{.error = std::move(error)});
}

void AnyAsyncAttempt::fail(AttemptResult result, Duration retry_after) const {
  if (result == AttemptResult::success)
    throw std::invalid_argument("sluice: a success needs its value; call succeed()");
  open_->end(detail::Ending{result, retry_after});
}

void AnyAsyncAttempt::succeed_with(std::shared_ptr<void> value) const {
  open_->end(detail::Ending{AttemptResult::success}, std::move(value));
}

void Dependency::start(std::function<void(std::shared_ptr<detail::OpenAttempt>)> begin,
                       std::function<void(void*, CallFailure)> done, const CallOptions& options,
                       const Call& keys) const {
  std::make_shared<detail::AsyncCall>(state_, std::move(begin), std::move(done), options, keys)
      ->advance();
}

}  // namespace sluice
