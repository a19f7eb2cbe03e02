#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <sluice/engine.hpp>
#include <sluice/rules.hpp>

#include "net/endpoint.hpp"

namespace sluice::server {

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
};

/// The reverse proxy, on threads of its own. Thread-safe.
class Server {
 public:
  /// Serves `rules`, which must be loaded in `engine`, which must outlive the server.
  /// Throws `ListenError` or `ConfigError`.
  Server(const Engine& engine, const Rules& rules, const ServerOptions& options = {});
  /// Stops at once.
  ~Server();

  /// Where it listens, with the port that was chosen for port 0.
  [[nodiscard]] const HostPort& address() const;
  [[nodiscard]] unsigned threads() const;

  /// Stops listening, closes idle connections, and gives requests in flight the drain timeout.
  void drain();
  /// Whether a drain is over.
  [[nodiscard]] bool finished() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

class ListenError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sluice::server
