#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/limit.hpp>

namespace sluice {

struct Rejection;

namespace detail {
class Admission;
class Holding;
struct Abandon {
  void operator()(Holding* holding) const;
};
using HoldingPtr = std::unique_ptr<Holding, Abandon>;

/// Keeps it for the thread's next refusal, so that a flood allocates nothing.
struct Recycle {
  void operator()(Rejection* rejection) const;
};
using RejectionPtr = std::unique_ptr<Rejection, Recycle>;
}  // namespace detail

/// The kinds of refusal. Each has the value of its HTTP status.
enum class Reason {
  /// The request is malformed, or could be read in more than one way.
  bad_request = 400,
  /// The signature is missing, wrong, stale or used.
  unauthorized = 401,
  /// By `deny` or `allow`.
  forbidden = 403,
  /// Work with this idempotency key is running or done.
  duplicate = 409,
  /// A body that a rule must read is over `max_body`.
  too_large = 413,
  /// A body that a rule must read has an encoding that Sluice cannot read.
  unsupported = 415,
  /// The idempotency key was used with another payload.
  key_reused = 422,
  locked = 423,
  limited = 429,
  upstream_failed = 502,
  /// The store, or the lookup of the user, gave no answer, or the service is overloaded.
  unavailable = 503,
  upstream_timeout = 504,
};

/// The refusals for which a fallback may answer.
enum class Trigger { limit, overload, breaker, upstream };

struct Rejection {
  Reason reason = Reason::limited;
  /// The limit's `message`, or else the cause.
  std::string message{};
  /// How long until the same call would pass if nothing else spends the quota. Zero if waiting
  /// would not help.
  Duration retry_after{};
  /// The policy that refused, if one did.
  std::string policy{};
  /// The limit that refused, if one did: its `name`, or else a description.
  std::string limit{};
  /// For a duplicate of finished work, the reply that was stored.
  std::optional<std::string> replay{};
  /// Unset if nothing may soften it, as for a ban, a `counts` limit or a bad request.
  std::optional<Trigger> trigger{};
  /// Whether a limit of another policy than `policy` refused too.
  bool by_several_policies = false;

  [[nodiscard]] int status() const { return static_cast<int>(reason); }
};

/// How admitted work ended.
enum class Outcome {
  success,
  /// It failed and did nothing, so it may be tried again.
  failure,
  /// It may or may not have been done, as after a timeout.
  unknown,
  /// It was never started, so its quota is given back too, if the permit `needs_finish` or is
  /// a `Route`'s.
  not_started,
};

/// The answer to one call: true if it may go ahead. It holds the call's lock and idempotency claim,
/// and renews them, until it is finished. Move-only and tied to no thread.
class [[nodiscard]] Permit {
 public:
  explicit Permit(std::optional<Quota> quota) : quota_(quota) {}
  explicit Permit(Rejection rejection, std::optional<Quota> quota = {});
  Permit(Permit&&) noexcept = default;
  Permit& operator=(Permit&&) noexcept = default;
  /// Finishes as a failure if an exception is unwinding, and otherwise as unknown. That blocks as
  /// `finish` does.
  ~Permit() = default;

  explicit operator bool() const { return !rejection_; }
  /// Why the call was refused. Throws `std::bad_optional_access` if it was not.
  [[nodiscard]] const Rejection& rejection() const {
    if (!rejection_) throw std::bad_optional_access();
    return *rejection_;
  }
  /// The tightest limit that counted the call, if any did.
  [[nodiscard]] const std::optional<Quota>& quota() const { return quota_; }
  /// The app whose signature verified, or nothing.
  [[nodiscard]] const std::string& app() const { return app_; }
  /// The `dry_run` limits that would have refused the call, each as "POLICY/LIMIT".
  [[nodiscard]] const std::vector<std::string>& dry_run() const { return dry_run_; }

  /// A number above that of every earlier holder of the lock, or zero without one. A resource that
  /// refuses lower numbers is safe from a holder whose lease has lapsed.
  [[nodiscard]] std::int64_t fence() const { return fence_; }
  /// Whether the lock may now be another's, so that the work should stop. Asks the store nothing.
  [[nodiscard]] bool lost() const;
  /// How long until `lost`, if no further renewal reaches the store. `Duration::max()` without a
  /// lock.
  [[nodiscard]] Duration held_for() const;

  /// Whether it still holds a claim, a place, or permits that depend on the outcome.
  [[nodiscard]] bool needs_finish() const;
  /// Releases the lock and records the outcome, blocking until the store has answered or failed,
  /// except on a thread of the engine.
  /// `reply` is kept for duplicates if the policy replays. Only the first call has any effect.
  void finish(Outcome outcome, std::optional<std::string_view> reply = {});
  /// The same without blocking. `done` is called as an `AdmitCallback` is.
  void finish(Outcome outcome, std::optional<std::string_view> reply, std::function<void()> done);

 private:
  friend class detail::Admission;
  friend class Route;

  detail::HoldingPtr take_holding();

  std::optional<Quota> quota_;
  detail::RejectionPtr rejection_;
  std::string app_;
  std::vector<std::string> dry_run_;
  std::int64_t fence_ = 0;
  bool lost_at_finish_ = false;
  detail::HoldingPtr holding_;
};

}  // namespace sluice
