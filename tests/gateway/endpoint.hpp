#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "gateway/gateway_service.hpp"
#include "proxy/server.hpp"

namespace sluice::test {

/// A decision endpoint in this process, on a clock that stands still.
class DecisionEndpoint {
 public:
  explicit DecisionEndpoint(const std::string& text) {
    const Rules rules = parse_rules(text, "rules", {.serving = true});
    engine_.load(rules);
    const auto service = server::make_gateway_service(engine_, rules, [this](auto, auto line) {
      const std::lock_guard lock(mutex_);
      log_ += line;
    });
    server_.emplace(
        engine_, rules,
        server::ServerOptions{.threads = 1, .services = {{server::Port::gateway, service}}});
  }

  [[nodiscard]] int port() const { return server_->address(server::Port::gateway).port; }
  [[nodiscard]] std::string log() const {
    const std::lock_guard lock(mutex_);
    return log_;
  }
  void stop() { server_.reset(); }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();

 private:
  mutable std::mutex mutex_;
  std::string log_;
  Engine engine_{{.clock = clock}};
  std::optional<server::Server> server_;
};

}  // namespace sluice::test
