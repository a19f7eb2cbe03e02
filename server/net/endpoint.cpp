#include "net/endpoint.hpp"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

namespace sluice::server {

std::string Endpoint::address() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const in6_addr& ipv6 = storage_.sin6_addr;
  if (family() == AF_INET) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, &storage_, sizeof ipv4);
    return inet_ntop(AF_INET, &ipv4.sin_addr, text.data(), text.size());
  }
  return IN6_IS_ADDR_V4MAPPED(&ipv6)
             ? inet_ntop(AF_INET, &ipv6.s6_addr[12], text.data(), text.size())
             : inet_ntop(AF_INET6, &ipv6, text.data(), text.size());
}

bool Endpoint::operator==(const Endpoint& other) const {
  return std::memcmp(data(), other.data(), size) == 0;
}

std::string authority(const HostPort& where) {
  return where.host.find(':') == std::string::npos ? fmt::format("{}:{}", where.host, where.port)
                                                   : fmt::format("[{}]:{}", where.host, where.port);
}

bool is_numeric(const HostPort& where) {
  in6_addr parsed{};
  return inet_pton(AF_INET, where.host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, where.host.c_str(), &parsed) == 1;
}

std::vector<Endpoint> resolve(const HostPort& where) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const std::string port = std::to_string(where.port);
  if (const int error = getaddrinfo(where.host.c_str(), port.c_str(), &hints, &first)) {
    throw std::runtime_error(fmt::format("cannot resolve {}: {}", where.host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    std::memcpy(endpoints.emplace_back().data(), entry->ai_addr, entry->ai_addrlen);
  }
  return endpoints;
}

}  // namespace sluice::server
