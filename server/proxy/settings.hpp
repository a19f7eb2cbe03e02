#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <sluice/rules.hpp>

#include "net/tls.hpp"
#include "proxy/head_rewriter.hpp"
#include "proxy/server.hpp"

namespace sluice::server {

/// What the rules say about one port.
struct Listening {
  /// Begins the names of its fields, such as "admin.".
  std::string section{};
  /// Empty if nothing is to listen.
  std::string address{};
  std::optional<Tls> tls{};
};

[[nodiscard]] Listening listening_of(const Rules& rules, Port port);

/// Upstreams of one name may share connections: one that was verified in one way must not serve for
/// another.
[[nodiscard]] std::string pool_name(const Upstream& upstream);

/// What a server takes from the rules, and swaps whole at a reload.
struct Settings {
  /// Reads the certificates that these ports need. Throws `ConfigError`.
  Settings(const Rules& rules, const std::vector<Port>& ports);

  Timeouts timeouts;
  RequestRewriter rewriter;
  /// For the ports that have TLS.
  std::map<Port, TlsContext> certificates;
  /// For https upstreams, by their `ca_file`.
  std::map<std::string, TlsContext> authorities;
  /// Of the upstreams that the rules have.
  std::set<std::string> pool_names;
};

}  // namespace sluice::server
