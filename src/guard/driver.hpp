#pragma once

#include <optional>
#include <span>

#include <sluice/call.hpp>
#include <sluice/guard.hpp>
#include <sluice/permit.hpp>

#include "guard/admission.hpp"

// The two ways to drive an admission. The policies, at least one, share a context.
namespace sluice::detail {

Permit admit_blocking(std::span<const Applied> policies, const Call& call);

/// Borrows `policies` and `call` only until it returns.
void admit_with_callback(std::span<const Applied> policies, const Call& call, AdmitCallback done);

/// Asks the lookup who the reader's caller is, blocking. Returns a rejection if it cannot say.
[[nodiscard]] std::optional<Rejection> look_up_user(const Context& context, KeyReader& reader);

}  // namespace sluice::detail
