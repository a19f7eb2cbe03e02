#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include <sluice/answer.hpp>
#include <sluice/call.hpp>
#include <sluice/clock.hpp>
#include <sluice/guard.hpp>
#include <sluice/limit.hpp>
#include <sluice/outbound.hpp>
#include <sluice/resilience.hpp>

namespace sluice {

namespace detail {
struct DependencyState;
class OpenAttempt;
}  // namespace detail

/// Applied in the order of the members, from the outside in.
struct DependencyOptions {
  /// For a whole call, with its waits and retries.
  std::optional<Duration> deadline{};
  /// For each attempt.
  std::optional<Duration> timeout{};
  /// Only for calls that are `safe_to_repeat`, and attempts that were `not_sent`.
  std::optional<Retry> retry = Retry{};
  std::optional<Breaker> breaker = Breaker{};
  /// Counts every attempt, in this process and as a `Limiter` does.
  std::optional<Limit> limit{};
  /// In place of `limit`: admits every attempt, so that a limit can have keys, queue or be shared.
  std::optional<Guard> guard{};
  BreakerListener on_breaker_change{};
  /// The system's if unset.
  std::shared_ptr<const Clock> clock{};
  /// Makes the jitter repeatable, for tests.
  std::optional<std::uint64_t> seed{};
};

/// One run of blocking work, valid until that returns.
class Attempt {
 public:
  /// From 1.
  [[nodiscard]] std::int64_t number() const { return number_; }
  /// How long it had when it began, or `Duration::max()`. Nothing interrupts blocking work, so give
  /// this to the client that it uses.
  [[nodiscard]] Duration timeout() const { return timeout_; }

  /// Says how it ended, where returning is no success or throwing no failure. After any other
  /// result than `success` the value is dropped; after `success` an exception leaves `call`.
  void report(AttemptResult result, Duration retry_after = {}) {
    result_ = result;
    retry_after_ = retry_after;
  }

 private:
  friend class Dependency;
  Attempt(std::int64_t number, Duration timeout) : number_(number), timeout_(timeout) {}

  std::int64_t number_;
  Duration timeout_;
  std::optional<AttemptResult> result_;
  Duration retry_after_{};
};

/// One run of asynchronous work. Thread-safe; copies are the same attempt. Only its first ending
/// counts, which may be its timeout. Dropping every copy before then abandons the call.
class AnyAsyncAttempt {
 public:
  explicit AnyAsyncAttempt(std::shared_ptr<detail::OpenAttempt> open) : open_(std::move(open)) {}

  /// From 1.
  [[nodiscard]] std::int64_t number() const;
  /// How long it had when it began, or `Duration::max()`.
  [[nodiscard]] Duration timeout() const;
  /// Whether it has ended or timed out, so that the work may as well stop.
  [[nodiscard]] bool is_over() const;

  void fail(std::exception_ptr error) const;
  /// Throws `std::invalid_argument` for `success`.
  void fail(AttemptResult result = AttemptResult::failed, Duration retry_after = {}) const;

 protected:
  void succeed_with(std::shared_ptr<void> value) const;

 private:
  std::shared_ptr<detail::OpenAttempt> open_;
};

template <class Value = std::monostate>
class AsyncAttempt : public AnyAsyncAttempt {
 public:
  using AnyAsyncAttempt::AnyAsyncAttempt;

  void succeed(Value value = {}) const { succeed_with(std::make_shared<Value>(std::move(value))); }
};

/// Something that this program calls, such as a database or a partner's API. Thread-safe. Copies
/// share the breaker, the retry budget and the limit, and calls in flight may outlive them all.
class Dependency {
 public:
  /// Throws `ConfigError`.
  explicit Dependency(const DependencyOptions& options = {});

  /// Runs `work` on this thread, and sleeps between attempts. It may take an `Attempt&`; an
  /// exception is a failure, and `void` gives `std::monostate`. The guard reads its keys from
  /// `keys`.
  template <class Work>
  auto call(Work&& work, const CallOptions& options = {}, const Call& keys = {}) const {
    using Value = decltype(detail::value_of(work, std::declval<Attempt&>()));
    std::optional<Value> value;
    const auto keep = [&](Attempt& attempt) { value.emplace(detail::value_of(work, attempt)); };
    if (std::optional<CallFailure> failure = run(keep, options, keys))
      return Answer<Value>(std::move(*failure));
    return Answer<Value>(std::in_place, std::move(*value));
  }

  /// Never blocks. `begin` starts an attempt, and an exception from it is a failure; `done` is
  /// called once, by the deadline at the latest. Both run on this thread, the one that ended an
  /// attempt, or one of Sluice's. Neither may block, and `done` must not throw.
  template <class Value = std::monostate>
  void call_async(std::type_identity_t<std::function<void(AsyncAttempt<Value>)>> begin,
                  std::type_identity_t<std::function<void(Answer<Value>)>> done,
                  const CallOptions& options = {}, const Call& keys = {}) const {
    start(
        [begin = std::move(begin)](std::shared_ptr<detail::OpenAttempt> open) {
          begin(AsyncAttempt<Value>(std::move(open)));
        },
        [done = std::move(done)](void* value, CallFailure failure) {
          if (value == nullptr) return done(Answer<Value>(std::move(failure)));
          done(Answer<Value>(std::in_place, std::move(*static_cast<Value*>(value))));
        },
        options, keys);
  }

  /// See `Outbound`.
  [[nodiscard]] BreakerState breaker_state() const;
  [[nodiscard]] std::optional<Duration> read_retry_after(std::string_view value) const;

 private:
  std::optional<CallFailure> run(const std::function<void(Attempt&)>& work,
                                 const CallOptions& options, const Call& keys) const;
  void start(std::function<void(std::shared_ptr<detail::OpenAttempt>)> begin,
             std::function<void(void*, CallFailure)> done, const CallOptions& options,
             const Call& keys) const;

  std::shared_ptr<const detail::DependencyState> state_;
};

}  // namespace sluice
