#pragma once

#include <span>

#include <sluice/call.hpp>
#include <sluice/guard.hpp>
#include <sluice/permit.hpp>

#include "guard/admission.hpp"

// The two ways to drive an admission. The policies, at least one, share a context.
namespace sluice::detail {

using Refunds = Admission::Refunds;
using Strikes = Admission::Strikes;

Permit admit_blocking(std::span<const Applied> policies, const Call& call,
                      Refunds refunds = Refunds::if_holding, Strikes strikes = Strikes::counted);

/// Borrows `policies` and `call` only until it returns.
void admit_with_callback(std::span<const Applied> policies, const Call& call, AdmitCallback done,
                         Refunds refunds = Refunds::if_holding);

/// Asks the lookup who a session's user is, blocking.
[[nodiscard]] LookupAnswer look_up_user(const Context& context, const Session& session);

}  // namespace sluice::detail
