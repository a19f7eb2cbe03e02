#pragma once

#include "net/descriptor.hpp"
#include "net/endpoint.hpp"

// Non-blocking TCP sockets. Each function throws `std::system_error`.
namespace sluice::server {

/// Fails if anything else listens there.
[[nodiscard]] Descriptor listen_on(const Endpoint& endpoint);
[[nodiscard]] Endpoint local_endpoint(const Descriptor& socket);
/// The next waiting connection, if there is one.
[[nodiscard]] Descriptor accept_from(const Descriptor& listener, Endpoint& peer);
/// Begins to connect. The first write tells how that went.
[[nodiscard]] Descriptor connect_to(const Endpoint& endpoint);

}  // namespace sluice::server
