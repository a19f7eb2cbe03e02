#pragma once

#include <optional>
#include <string>

// The ports of `sluice serve` beside the proxy's own. Each `listen` is like "127.0.0.1:9090".
namespace sluice {

/// A listener's certificate chain and private key, as PEM files.
struct Tls {
  std::string cert_file{};
  std::string key_file{};

  bool operator==(const Tls&) const = default;
};

/// The admin API, the dashboard and the metrics.
struct Admin {
  std::string listen{};
  std::string token{};
  std::optional<Tls> tls{};
};

/// The gateway that asks for decisions, which settles what it can tell of a request.
enum class GatewayKind { nginx, traefik, caddy, envoy };

/// The decision endpoint, for a gateway that forwards requests itself.
struct Gateway {
  std::string listen{};
  std::optional<GatewayKind> kind{};
  /// Whether it is set up to send each request's body, which Traefik and Envoy can be.
  bool forwards_body = false;
  std::optional<Tls> tls{};
};

/// Permits, admissions and locks for programs in any language.
struct TokenService {
  /// For HTTP and JSON.
  std::string listen{};
  /// For Envoy's rate-limit protocol.
  std::string grpc_listen{};
  std::string token{};
  std::optional<Tls> tls{};
};

}  // namespace sluice
