#include "live/assembly.hpp"

#include <fmt/format.h>

#include "admin/admin_service.hpp"
#include "gateway/gateway_service.hpp"
#include "tokens/token_service.hpp"

namespace sluice::server {

Assembly::Assembly(const std::filesystem::path& file, unsigned threads, const LogSink& log)
    : engine_({.log = log}), keeper_(engine_, file, log) {
  keeper_.start([&](const Rules& rules) {
    open_ports(rules, threads, log);
    log_addresses(rules, log);
    return [this](const Rules& next) { return prepare_reload(next); };
  });
}

Assembly::~Assembly() { keeper_.freeze(); }

void Assembly::open_ports(const Rules& rules, unsigned threads, const LogSink& log) {
  ServerOptions options{.threads = threads, .log = log};
  if (rules.gateway) options.services[Port::gateway] = make_gateway_service(engine_, rules, log);
  if (rules.token_service) options.services[Port::tokens] = make_token_service(engine_, rules, log);
  traffic_.emplace(engine_, rules, options);
  if (!rules.admin) return;
  admin_service_ = make_admin_service(engine_, rules, keeper_, log);
  admin_.emplace(
      engine_, rules,
      ServerOptions{
          .threads = 1, .log = log, .proxies = false, .services = {{Port::admin, admin_service_}}});
}

void Assembly::log_addresses(const Rules& rules, const LogSink& log) const {
  const auto tell = [&](std::string_view name, Port port) {
    const unsigned threads = traffic_->threads();
    log(LogLevel::info, fmt::format("{}listening on {} with {} thread{}", name,
                                    authority(address(port)), threads, threads == 1 ? "" : "s"));
  };
  if (!rules.listen.empty()) tell("", Port::proxy);
  if (rules.gateway) tell("gateway ", Port::gateway);
  if (rules.token_service && !rules.token_service->listen.empty())
    tell("token service ", Port::tokens);
  if (admin_) {
    log(LogLevel::info,
        fmt::format("admin API and dashboard at {}://{}/", rules.admin->tls ? "https" : "http",
                    authority(address(Port::admin))));
  }
}

const HostPort& Assembly::address(Port port) const {
  return (port == Port::admin ? admin_ : traffic_).value().address(port);
}

std::function<void()> Assembly::prepare_reload(const Rules& rules) {
  return [traffic = traffic_->prepare_reload(rules),
          admin = admin_ ? admin_->prepare_reload(rules) : [] {}] {
    traffic();
    admin();
  };
}

void Assembly::drain() {
  // First, so that /readyz turns balancers away before the port closes.
  if (admin_service_) admin_service_->drain();
  keeper_.freeze();
  traffic_->drain();
}

}  // namespace sluice::server
