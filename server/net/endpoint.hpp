#pragma once

#include <netinet/in.h>

#include <string>
#include <vector>

#include <sluice/rules.hpp>

namespace sluice::server {

/// An IPv4 or IPv6 address and a port.
class Endpoint {
 public:
  [[nodiscard]] sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage_); }
  [[nodiscard]] const sockaddr* data() const {
    return reinterpret_cast<const sockaddr*>(&storage_);
  }
  /// Enough for either family.
  static constexpr socklen_t size = sizeof(sockaddr_in6);

  [[nodiscard]] int family() const { return storage_.sin6_family; }
  [[nodiscard]] int port() const { return ntohs(storage_.sin6_port); }
  /// An IPv4 peer of an IPv6 socket is written as IPv4.
  [[nodiscard]] std::string address() const;
  bool operator==(const Endpoint& other) const;

 private:
  sockaddr_in6 storage_{};
};

/// Such as "127.0.0.1:80" or "[::1]:80".
[[nodiscard]] std::string authority(const HostPort& where);

/// Whether the host is an address, which `resolve` reads without blocking.
[[nodiscard]] bool is_numeric(const HostPort& where);

/// At least one endpoint, best first. Blocks. Throws `std::runtime_error` with the cause.
[[nodiscard]] std::vector<Endpoint> resolve(const HostPort& where);

}  // namespace sluice::server
