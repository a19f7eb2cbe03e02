#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/permit.hpp>

#include "guard/order.hpp"
#include "guard/report.hpp"
#include "key/lookup.hpp"

namespace sluice::detail {

/// What a reading of a call has had to ask for, and what it finds out besides the order.
struct Findings {
  /// The lookup's answer, once there is one.
  std::optional<std::optional<std::string>> user;
  /// The store's answers, by app.
  std::map<std::string, std::string> secrets;

  /// What to ask the lookup.
  std::optional<Session> session;
  /// The app whose signature verified.
  std::string app;
  std::vector<Remark> remarks;
  /// Gains the fields that are read, unless it is null.
  std::vector<CallerField>* caller = nullptr;
  RejectionPtr rejection;
};

enum class Intake {
  /// The order is ready for the store.
  ordered,
  /// See `rejection`.
  refused,
  /// The signature is bad: see `rejection`. The order holds what that still spends.
  unauthorized,
  /// Ask the lookup about `session`, and read again.
  needs_user,
  /// The order is a question about a secret. Ask the store, and read again.
  needs_secret,
};

/// Reads all that the policies need of a call, without I/O, into an empty order.
[[nodiscard]] Intake read_call(std::span<const Applied> policies, const Call& call,
                               Findings& findings, Order& order);

}  // namespace sluice::detail
