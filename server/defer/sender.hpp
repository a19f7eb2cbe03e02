#pragma once

#include <atomic>

#include <sluice/defer.hpp>

namespace sluice::server {

struct SharedContext;

/// Sends a deferred request, whose payload is its head, and finishes its permit with the reply.
/// Blocks until then, or until `abandoned`. Sends nothing while the upstream's breaker is open.
DeliveryResult send_to_upstream(SharedContext& shared, const Delivery& delivery, bool repeat_safe,
                                const std::atomic<bool>& abandoned);

}  // namespace sluice::server
