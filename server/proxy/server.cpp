#include "proxy/server.hpp"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <utility>

#include <fmt/core.h>
#include <sluice/error.hpp>

#include "net/acceptor.hpp"
#include "net/socket.hpp"
#include "proxy/worker.hpp"

namespace sluice::server {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

std::function<Duration()> time_source(const std::shared_ptr<const Clock>& clock) {
  if (clock) return [clock] { return clock->steady(); };
  return [] { return std::chrono::steady_clock::now().time_since_epoch(); };
}

std::vector<Port> ports_of(const Rules& rules, const ServerOptions& options) {
  std::vector<Port> ports;
  if (options.proxies) ports.push_back(Port::proxy);
  for (const auto& [port, service] : options.services) ports.push_back(port);
  std::erase_if(ports, [&](Port port) { return listening_of(rules, port).address.empty(); });
  return ports;
}

/// Throws `ConfigError` unless both listen alike.
void require_same_listeners(const Rules& running, const Rules& wanted) {
  const auto running_on = listeners_of(running);
  const auto wanted_on = listeners_of(wanted);
  const auto [old, fresh] = std::ranges::mismatch(running_on, wanted_on);
  if (old != running_on.end() || fresh != wanted_on.end()) {
    throw ConfigError((fresh != wanted_on.end() ? fresh : old)->first,
                      "cannot change while Sluice runs; restart it to listen elsewhere");
  }
  for (const Port port : {Port::proxy, Port::admin, Port::gateway, Port::tokens}) {
    const Listening listening = listening_of(running, port);
    if (listening.tls.has_value() == listening_of(wanted, port).tls.has_value()) continue;
    throw ConfigError(listening.section + "tls",
                      "cannot be turned on or off while Sluice runs; restart it");
  }
}

std::size_t held_bytes_for(const Rules& rules) { return 4 * rules.max_body; }

}  // namespace

struct Server::Impl {
  void listen(Port port);
  ~Impl() {
    for (Worker& worker : workers) worker.stop();
  }

  /// The rules of the start, for their listeners.
  const Rules first_rules;
  const std::vector<Port> ports;
  const std::map<Port, std::shared_ptr<Service>> services;
  SharedContext shared;
  std::map<Port, HostPort> addresses{};
  std::deque<Worker> workers{};
  /// The first worker accepts for all and deals in turn. A listener for each would need
  /// SO_REUSEPORT, which spreads by chance and lets a second process share the port unnoticed.
  std::deque<Acceptor> acceptors{};
  std::size_t dealt = 0;
};

void Server::Impl::listen(Port port) {
  Descriptor listener = open_listener(listen_address(listening_of(first_rules, port).address));
  const Endpoint bound = local_endpoint(listener);
  addresses[port] = {.host = bound.address(), .port = bound.port()};
  Service* const service = port == Port::proxy ? nullptr : services.at(port).get();
  acceptors.emplace_back(
      workers.front().loop(), std::move(listener),
      [this, port, service](Descriptor socket, const Endpoint& peer) {
        workers[dealt++ % workers.size()].adopt({std::move(socket), peer.address(), port, service});
      },
      [this](std::string_view cause) {
        shared.failures.report(shared.clock(), "cannot accept connections", cause);
      });
}

Server::Server(const Engine& engine, const Rules& rules, const ServerOptions& options)
    : impl_(new Impl{
          rules,
          ports_of(rules, options),
          options.services,
          {.engine = engine,
           .settings =
               Swappable<Settings>(std::make_shared<Settings>(rules, ports_of(rules, options))),
           .clock = time_source(options.clock),
           .resolver = options.resolver,
           .failures = FailureLog(options.log ? options.log : [](auto...) {}),
           .held_bytes = ByteBudget(std::max(options.max_held_bytes, held_bytes_for(rules)))}}) {
  Impl& self = *impl_;
  const unsigned count = options.threads > 0 ? options.threads : usable_cores();
  while (self.workers.size() < count)
    self.workers.emplace_back(self.shared, options.sweep_interval);
  for (const Port port : self.ports) self.listen(port);
  self.shared.deferrals.emplace(self.shared);
  if (self.addresses.contains(Port::proxy)) self.shared.deferrals->follow(rules);
  for (Worker& worker : self.workers) worker.start();
}

Server::~Server() = default;

const HostPort& Server::address(Port port) const { return impl_->addresses.at(port); }

unsigned Server::threads() const { return static_cast<unsigned>(impl_->workers.size()); }

std::function<void()> Server::prepare_reload(const Rules& rules) {
  Impl& self = *impl_;
  require_same_listeners(self.first_rules, rules);
  return [&self, rules, settings = std::make_shared<const Settings>(rules, self.ports)] {
    self.shared.settings.set(settings);
    self.shared.held_bytes.raise_to(held_bytes_for(rules));
    if (self.addresses.contains(Port::proxy)) self.shared.deferrals->follow(rules);
    for (const auto& [port, service] : self.services) service->reload(rules);
  };
}

void Server::drain() {
  for (const auto& [port, service] : impl_->services) service->drain();
  impl_->shared.deferrals->drain();
  // From the accepting thread, so that every worker has its last connection before it drains.
  impl_->workers.front().post([&self = *impl_] {
    for (Acceptor& acceptor : self.acceptors) acceptor.take_backlog();
    self.acceptors.clear();
    for (Worker& worker : self.workers) worker.drain();
  });
}

bool Server::finished() const {
  return std::ranges::all_of(impl_->workers, &Worker::finished) &&
         impl_->shared.deferrals->finished();
}

}  // namespace sluice::server
