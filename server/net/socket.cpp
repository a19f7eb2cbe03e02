#include "net/socket.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

#include <fmt/core.h>

namespace sluice::server {
namespace {

void set_option(const Descriptor& socket, int level, int option, int value) {
  checked(setsockopt(socket.get(), level, option, &value, sizeof value), "setsockopt");
}

/// Accepted sockets inherit these options from their listener.
Descriptor open_socket(int family) {
  Descriptor opened(
      checked(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
  set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);
  // Otherwise the kernel queues megabytes, and a slow reader shows no progress for minutes.
  set_option(opened, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 * 1024);
  return opened;
}

Descriptor listen_on(const Endpoint& endpoint) {
  Descriptor listener = open_socket(endpoint.family());
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  checked(bind(listener.get(), endpoint.data(), Endpoint::size), "bind");
  checked(listen(listener.get(), SOMAXCONN), "listen");
  return listener;
}

}  // namespace

Descriptor open_listener(const HostPort& where) {
  const auto failure = [&](std::string_view cause) {
    return ListenError(fmt::format("cannot listen on {}: {}", authority(where), cause));
  };
  try {
    // A name such as "localhost" has two addresses, and clients are surest to reach the IPv4 one.
    const std::vector<Endpoint> endpoints = resolve(where);
    const auto ipv4 = std::ranges::find(endpoints, AF_INET, &Endpoint::family);
    return listen_on(ipv4 != endpoints.end() ? *ipv4 : endpoints.front());
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  } catch (const std::runtime_error& error) {
    throw failure(error.what());
  }
}

Endpoint local_endpoint(const Descriptor& socket) {
  Endpoint endpoint;
  socklen_t size = Endpoint::size;
  checked(getsockname(socket.get(), endpoint.data(), &size), "getsockname");
  return endpoint;
}

Descriptor accept_from(const Descriptor& listener, Endpoint& peer) {
  while (true) {
    socklen_t size = Endpoint::size;
    const int accepted = accept4(listener.get(), peer.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (accepted < 0 && errno == EAGAIN) return {};
    if (accepted >= 0 || errno != ECONNABORTED) return Descriptor(checked(accepted, "accept"));
  }
}

Descriptor connect_to(const Endpoint& endpoint) {
  Descriptor socket = open_socket(endpoint.family());
  const int result = connect(socket.get(), endpoint.data(), Endpoint::size);
  if (result < 0 && errno != EINPROGRESS) checked(result, "connect");
  return socket;
}

}  // namespace sluice::server
