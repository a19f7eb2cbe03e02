#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>

#include <sluice/dependency.hpp>

#include "thread/scheduler.hpp"

namespace sluice::detail {

struct DependencyState {
  explicit DependencyState(const DependencyOptions& options);

  Outbound outbound;
  std::optional<Guard> guard;
  /// Owned by the scheduler.
  const Clock* clock;
  std::shared_ptr<Scheduler> scheduler;
};

/// How an attempt ended.
struct Ending {
  AttemptResult result = AttemptResult::failed;
  Duration retry_after{};
  std::exception_ptr error{};

  /// For the attempt's permit.
  [[nodiscard]] Outcome outcome() const;
};

/// What the blocking and the asynchronous driver have in common: the state machine, with a guard
/// as its limit. For one thread at a time.
class DependencyCall {
 public:
  DependencyCall(const DependencyState& state, const CallOptions& options)
      : state_(state), machine_(state.outbound, options) {}

  Step next() { return machine_.next(); }
  [[nodiscard]] std::int64_t attempts() const { return machine_.attempts(); }
  [[nodiscard]] Micros resumes_at() const { return to_micros(machine_.resumes_at()); }

  /// Asks the guard. `answered` gets nothing if the deadline comes first, and may destroy this.
  void ask_guard(const Call& keys, std::function<void(std::optional<Permit>)> answered) const;
  /// Takes that answer, and returns how long the attempt has. If it may not go, it has been ended.
  [[nodiscard]] std::optional<Duration> take_answer(std::optional<Permit>& permit);

  void end_attempt(const Ending& ending);
  /// For a step that gives up.
  [[nodiscard]] CallFailure failure(const Step& step);

 private:
  const DependencyState& state_;
  OutboundCall machine_;
  std::exception_ptr error_;
  std::optional<Rejection> rejection_;
  bool expired_at_guard_ = false;
};

}  // namespace sluice::detail
