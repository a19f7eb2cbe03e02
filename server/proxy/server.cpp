#include "proxy/server.hpp"

#include <sched.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include <fmt/core.h>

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

Descriptor open_listener(const HostPort& where) {
  const auto failure = [&](std::string_view cause) {
    return ListenError(fmt::format("cannot listen on {}: {}", authority(where), cause));
  };
  try {
    // A name such as "localhost" has two addresses, and clients are surest to reach the IPv4 one.
    const std::vector<Endpoint> endpoints = resolve(where);
    const auto ipv4 = std::ranges::find(endpoints, AF_INET, &Endpoint::family);
    return listen_on(ipv4 != endpoints.end() ? *ipv4 : endpoints.front());
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  } catch (const std::runtime_error& error) {
    throw failure(error.what());
  }
}

}  // namespace

struct Server::Impl {
  SharedContext shared;
  HostPort address{};
  std::deque<Worker> workers{};
  /// The first worker accepts for all and deals in turn. A listener for each would need
  /// SO_REUSEPORT, which spreads by chance and lets a second process share the port unnoticed.
  std::optional<Acceptor> acceptor{};
  std::size_t dealt = 0;

  ~Impl() {
    for (Worker& worker : workers) worker.stop();
  }
};

Server::Server(const Engine& engine, const Rules& rules, const ServerOptions& options)
    : impl_(new Impl{
          {.engine = engine,
           .timeouts = rules.timeouts,
           .rewriter = RequestRewriter(rules),
           .clock = time_source(options.clock),
           .resolver = options.resolver,
           .failures = FailureLog(options.log ? options.log : [](auto...) {}),
           .held_bytes = ByteBudget(std::max(options.max_held_bytes, 4 * rules.max_body))}}) {
  Impl& self = *impl_;
  Descriptor listener = open_listener(listen_address(rules.listen));
  const Endpoint bound = local_endpoint(listener);
  self.address = {.host = bound.address(), .port = bound.port()};

  const unsigned count = options.threads > 0 ? options.threads : usable_cores();
  while (self.workers.size() < count)
    self.workers.emplace_back(self.shared, options.sweep_interval);
  self.acceptor.emplace(
      self.workers.front().loop(), std::move(listener),
      [&self](Descriptor socket, const Endpoint& peer) {
        self.workers[self.dealt++ % self.workers.size()].adopt(std::move(socket), peer.address());
      },
      [&self](std::string_view cause) {
        self.shared.failures.report(self.shared.clock(), "cannot accept connections", cause);
      });
  self.shared.deferrals.emplace(self.shared, rules);
  for (Worker& worker : self.workers) worker.start();
}

Server::~Server() = default;

const HostPort& Server::address() const { return impl_->address; }

unsigned Server::threads() const { return static_cast<unsigned>(impl_->workers.size()); }

void Server::drain() {
  impl_->shared.deferrals->drain();
  // From the accepting thread, so that every worker has its last connection before it drains.
  impl_->workers.front().post([&self = *impl_] {
    if (self.acceptor) self.acceptor->take_backlog();
    self.acceptor.reset();
    for (Worker& worker : self.workers) worker.drain();
  });
}

bool Server::finished() const {
  return std::ranges::all_of(impl_->workers, &Worker::finished) &&
         impl_->shared.deferrals->finished();
}

}  // namespace sluice::server
