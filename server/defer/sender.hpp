#pragma once

#include <atomic>

#include <sluice/defer.hpp>

namespace sluice::server {

struct SharedContext;

/// Sends a deferred request, whose payload is its head, and finishes its permit with the reply.
/// Blocks until then, or until `abandoned`.
DeliveryResult send_to_upstream(SharedContext& shared, const Delivery& delivery,
                                const std::atomic<bool>& abandoned);

}  // namespace sluice::server
