#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include <sluice/engine.hpp>
#include <sluice/log.hpp>

#include "live/rule_keeper.hpp"
#include "proxy/server.hpp"

namespace sluice::server {

/// All that `sluice serve` runs for a rule file: the engine, its live rules, and every port.
class Assembly {
 public:
  /// Serves at once, and logs each address. `threads` is as in `ServerOptions`. Throws
  /// `ConfigError` or `ListenError`.
  Assembly(const std::filesystem::path& file, unsigned threads, const LogSink& log);
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;
  /// Stops at once.
  ~Assembly();

  [[nodiscard]] LiveRules& live() { return keeper_; }
  [[nodiscard]] const HostPort& address(Port port = Port::proxy) const;

  /// Refuses changes of the rules, and drains every port but the admin's, which goes on answering.
  void drain();
  [[nodiscard]] bool finished() const { return traffic_->finished(); }

 private:
  void open_ports(const Rules& rules, unsigned threads, const LogSink& log);
  void log_addresses(const Rules& rules, const LogSink& log) const;
  [[nodiscard]] std::function<void()> prepare_reload(const Rules& rules);

  Engine engine_;
  RuleKeeper keeper_;
  std::shared_ptr<Service> admin_service_;
  /// On a thread of its own, so that it answers however busy the others are.
  std::optional<Server> admin_;
  std::optional<Server> traffic_;
};

}  // namespace sluice::server
