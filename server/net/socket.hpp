#pragma once

#include <stdexcept>

#include "net/descriptor.hpp"
#include "net/endpoint.hpp"

// Non-blocking TCP sockets. Each function throws `std::system_error`.
namespace sluice::server {

class ListenError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws `ListenError` instead, also if anything else listens there.
[[nodiscard]] Descriptor open_listener(const HostPort& where);
[[nodiscard]] Endpoint local_endpoint(const Descriptor& socket);
/// The next waiting connection, if there is one.
[[nodiscard]] Descriptor accept_from(const Descriptor& listener, Endpoint& peer);
/// Begins to connect. The first write tells how that went.
[[nodiscard]] Descriptor connect_to(const Endpoint& endpoint);

}  // namespace sluice::server
