#pragma once

#include <optional>
#include <string>
#include <utility>

#include <sluice/clock.hpp>
#include <sluice/limit.hpp>

namespace sluice {

/// The kinds of refusal. Each has the value of its HTTP status.
enum class Reason {
  /// The request is malformed, or could be read in more than one way.
  bad_request = 400,
  /// A body that a rule must read is over `max_body`.
  too_large = 413,
  /// A body that a rule must read has an encoding that Sluice cannot read.
  unsupported = 415,
  limited = 429,
  upstream_failed = 502,
  /// The store, or the lookup of the user, gave no answer.
  unavailable = 503,
  upstream_timeout = 504,
};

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

  [[nodiscard]] int status() const { return static_cast<int>(reason); }
};

/// The answer to one call: true if it may go ahead. Move-only and tied to no thread.
class [[nodiscard]] Permit {
 public:
  explicit Permit(std::optional<Quota> quota) : quota_(quota) {}
  explicit Permit(Rejection rejection, std::optional<Quota> quota = {})
      : quota_(quota), rejection_(std::move(rejection)) {}
  Permit(Permit&&) noexcept = default;
  Permit& operator=(Permit&&) noexcept = default;
  ~Permit() = default;

  explicit operator bool() const { return !rejection_; }
  /// Why the call was refused. Throws `std::bad_optional_access` if it was not.
  [[nodiscard]] const Rejection& rejection() const { return rejection_.value(); }
  /// The tightest limit that counted the call, if any did.
  [[nodiscard]] const std::optional<Quota>& quota() const { return quota_; }

 private:
  std::optional<Quota> quota_;
  std::optional<Rejection> rejection_;
};

}  // namespace sluice
