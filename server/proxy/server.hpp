#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <sluice/engine.hpp>
#include <sluice/rules.hpp>

#include "net/endpoint.hpp"
#include "net/socket.hpp"
#include "service/service.hpp"

namespace sluice::server {

/// A listener of the rules.
enum class Port { proxy, admin, gateway, tokens };

struct ServerOptions {
  /// The number of event loops; 0 is one for each core that the process may use.
  unsigned threads = 0;
  /// For timeouts. The system's if unset.
  std::shared_ptr<const Clock> clock{};
  /// How often timeouts are checked; under a second. Each may be late by twice this.
  Duration sweep_interval = std::chrono::milliseconds(100);
  /// For all the bodies that are held for the rules; at least four times `max_body` is allowed.
  std::size_t max_held_bytes = std::size_t{64} << 20;
  /// Discarded if unset.
  LogSink log{};
  /// Looks up an upstream's name, on a thread of its own that may outlive the server.
  std::function<std::vector<Endpoint>(const HostPort&)> resolver = resolve;
  /// Whether it serves the proxy's port, if the rules have one.
  bool proxies = true;
  /// The other ports that it serves, if the rules give them an address.
  std::map<Port, std::shared_ptr<Service>> services{};
};

/// The reverse proxy and the services beside it, on threads of its own. Thread-safe.
class Server {
 public:
  /// Serves `rules`, which must be loaded in `engine`, which must outlive the server.
  /// Throws `ListenError` or `ConfigError`.
  Server(const Engine& engine, const Rules& rules, const ServerOptions& options = {});
  /// Stops at once.
  ~Server();

  /// Where it listens, with the port that was chosen for port 0.
  [[nodiscard]] const HostPort& address(Port port = Port::proxy) const;
  [[nodiscard]] unsigned threads() const;

  /// Makes all that serving other rules takes, and throws `ConfigError` if it cannot, as when they
  /// listen elsewhere. The result puts them in force and tells the services, and cannot fail. Call
  /// it once the engine has loaded them, or drop it. One reload at a time.
  [[nodiscard]] std::function<void()> prepare_reload(const Rules& rules);

  /// Tells the services, stops listening, closes idle connections, and gives requests in flight the
  /// drain timeout.
  void drain();
  /// Whether a drain is over.
  [[nodiscard]] bool finished() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice::server
