#pragma once

#include <cstdint>
#include <functional>

#include <sluice/call.hpp>
#include <sluice/permit.hpp>

#include "tokens/catalogue.hpp"

namespace sluice::server::tokens {

/// `last` is the last permit that was given, or the refusal if `granted` is zero.
using BlockCallback = std::function<void(const Permit& last, std::int64_t granted)>;

/// Takes as many permits as are left, up to `most`, under a policy that awaits no outcome. It asks
/// for one, and then only for what the answer says is there, since asking for too many would be a
/// refusal and could begin a ban. `done` is called as an `AdmitCallback` is.
void acquire_block(const ServedPolicy& policy, const Call& call, std::int64_t most,
                   BlockCallback done);

}  // namespace sluice::server::tokens
