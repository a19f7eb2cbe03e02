#pragma once

#include <optional>

#include <sluice/claims.hpp>
#include <sluice/http.hpp>
#include <sluice/permit.hpp>

namespace sluice::detail {

/// How work ended, as one policy sees it. The two differ for a reply such as a 400 that is not the
/// policy's `failure`: nothing was done, and yet no guess was made.
struct Ending {
  /// For claims.
  Outcome work = Outcome::unknown;
  /// For `counts` limits, where `not_started` is neither a failure nor a success.
  Outcome attempt = Outcome::unknown;
  /// For webhooks, whose senders take only a 2xx as received.
  bool is_received = false;
  /// For an adaptive cap: whether it timed out or failed as an overloaded service does.
  bool is_dropped = false;
  /// Whether the work may not have ended, so that its lock must be left to lapse.
  bool may_go_on = false;
};

[[nodiscard]] Ending ending_of(Outcome outcome);
[[nodiscard]] Ending ending_of(const HttpResponse& response, const std::optional<Failure>& failure);

}  // namespace sluice::detail
