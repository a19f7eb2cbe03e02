#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <sluice/clock.hpp>
#include <sluice/limit.hpp>
#include <sluice/resilience.hpp>

// The decisions of an outbound call, for programs that do their own I/O and keep their own timers.
// Others want `Dependency`, which drives these.
namespace sluice {

namespace detail {
struct OutboundState;

/// What a breaker gives a call that it lets through.
struct BreakerPass {
  /// Which spell of which state the call began in.
  std::uint64_t phase = 0;
  /// Zero unless it is a probe.
  std::uint64_t probe = 0;
};
}  // namespace detail

/// Told a breaker's new state, on the thread of the call that changed it. Must not throw.
using BreakerListener = std::function<void(BreakerState)>;

/// "closed", "open" or "half_open".
[[nodiscard]] std::string_view to_string(BreakerState state);

/// Applied in the order of the members, from the outside in.
struct OutboundOptions {
  /// For a whole call, with its waits and retries.
  std::optional<Duration> deadline{};
  /// For each attempt.
  std::optional<Duration> timeout{};
  std::optional<Retry> retry{};
  std::optional<Breaker> breaker{};
  /// Counts every attempt, in this process and as a `Limiter` does.
  std::optional<Limit> limit{};
  BreakerListener on_breaker_change{};
  /// The system's if unset.
  std::shared_ptr<const Clock> clock{};
  /// Makes the jitter repeatable, for tests.
  std::optional<std::uint64_t> seed{};
};

/// What the calls to one dependency share: breaker, retry budget and limit. Thread-safe; starts no
/// thread. Copies share them too.
class Outbound {
 public:
  /// Throws `ConfigError`.
  explicit Outbound(const OutboundOptions& options);

  /// `closed` without a breaker. An open one turns half-open only when a call comes to probe.
  [[nodiscard]] BreakerState breaker_state() const;
  /// Reads a `Retry-After` header, in seconds or as a date. Nothing if it is neither.
  [[nodiscard]] std::optional<Duration> read_retry_after(std::string_view value) const;

 private:
  friend class OutboundCall;
  std::shared_ptr<detail::OutboundState> state_;
};

struct CallOptions {
  /// Whether doing the work twice is harmless. If not, only what was never sent is tried again.
  bool safe_to_repeat = false;
  /// Applies if it is shorter than the dependency's own.
  std::optional<Duration> deadline{};
};

enum class AttemptResult {
  /// The dependency did its job, even if its answer was no, such as a 404.
  success,
  /// A 5xx or a broken connection. The work may have been done.
  failed,
  /// The work may have been done.
  timed_out,
  /// The dependency could not be reached. A failure, but one that any call may repeat.
  not_sent,
  /// We refused it ourselves, as by a limit. Counts for nothing, and ends the call.
  refused,
};

/// Why a call was given up.
enum class GiveUp {
  /// The last attempt failed, and may not be repeated.
  failed,
  /// The deadline has passed, or the last attempt timed out and may not be repeated.
  timed_out,
  breaker_open,
  limited,
  /// An attempt was dropped without a result.
  abandoned,
};

struct [[nodiscard]] Step {
  enum class Action {
    /// Make an attempt now and `report` it. `time` is how long it has, or `Duration::max()`.
    attempt,
    /// Ask again after `time`, which is never zero.
    wait,
    /// The last attempt succeeded.
    done,
    /// `why` says why. `time` is when to come back, or zero if that is not known.
    give_up,
  };

  Action action = Action::attempt;
  Duration time{};
  GiveUp why = GiveUp::failed;
};

/// One call: ask `next`, do as it says, and ask again. It allocates nothing and never waits. For
/// one thread at a time; its `Outbound`, or a copy of that, must outlive it.
class OutboundCall {
 public:
  /// The deadline runs from here.
  explicit OutboundCall(const Outbound& outbound, const CallOptions& options = {});
  OutboundCall(const OutboundCall&) = delete;
  OutboundCall& operator=(const OutboundCall&) = delete;
  /// An attempt that was not reported counts for nothing, and frees its probe.
  ~OutboundCall();

  /// Straight after a failure it says `wait` or `give_up`, so the caller knows whether to keep the
  /// failed reply. Once it has said `done` or `give_up` it always does. Asking with an attempt
  /// unreported abandons the call.
  Step next();
  /// Ends the attempt; without one it does nothing. `retry_after` is the wait that was asked for.
  void report(AttemptResult result, Duration retry_after = {});

  /// Says that the attempt begins only now, as after a queue or an upload, so that the time so far
  /// makes it neither slow nor late. Returns how long it has, which may be nothing.
  Duration restart_attempt();
  /// Forbids repeating what may have been sent, as when a body turns out too large to keep.
  void forbid_repeat() { safe_to_repeat_ = false; }

  /// How many attempts have been begun.
  [[nodiscard]] std::int64_t attempts() const { return attempts_; }
  /// Until the deadline, or `Duration::max()` without one.
  [[nodiscard]] Duration time_left() const;
  /// When the last `wait` ends, on `Clock::steady` or else on `std::chrono::steady_clock`.
  [[nodiscard]] Duration resumes_at() const { return std::chrono::microseconds(resume_at_); }

 private:
  Step begin_attempt(std::int64_t now);
  Step after_failure(AttemptResult result, Duration retry_after, std::int64_t now);
  void drop_attempt();
  [[nodiscard]] Duration time_for_attempt(std::int64_t now) const;

  detail::OutboundState& state_;
  bool safe_to_repeat_;
  bool attempting_ = false;
  std::int64_t attempts_ = 0;
  /// Times are microseconds on the clock.
  std::int64_t deadline_;
  std::int64_t began_ = 0;
  std::int64_t resume_at_ = 0;
  detail::BreakerPass pass_;
  /// What `report` decided, until `next` has said it; an ending stays.
  std::optional<Step> decided_;
};

}  // namespace sluice
