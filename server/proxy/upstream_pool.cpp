#include "proxy/upstream_pool.hpp"

#include <utility>

#include "net/socket.hpp"
#include "proxy/worker_context.hpp"
#include "rules/address.hpp"
#include "tls/context.hpp"

namespace sluice::server {
namespace {

constexpr std::size_t max_idle_connections = 256;
constexpr std::chrono::seconds max_idle_time{30};
/// Below the shortest idle timeout in common use, which is Gunicorn's two seconds.
constexpr std::chrono::seconds max_idle_time_if_unrepeatable{1};

std::string certified_name(const Upstream& upstream) {
  if (!detail::is_https(upstream.url)) return {};
  return upstream.server_name.empty() ? upstream_address(upstream.url).host : upstream.server_name;
}

}  // namespace

UpstreamConnection::UpstreamConnection(EventLoop& loop, const Endpoint& to, Task& task,
                                       std::unique_ptr<TlsSession> tls)
    : stream(loop, connect_to(to), task, std::move(tls)), endpoint(to) {}

UpstreamPool::UpstreamPool(WorkerContext& context, const Upstream& upstream)
    : context_(context),
      authority_(server::authority(upstream_address(upstream.url))),
      server_name_(certified_name(upstream)),
      ca_file_(upstream.ca_file),
      addresses_(context, upstream_address(upstream.url)) {}

std::unique_ptr<UpstreamConnection> UpstreamPool::connect(const Endpoint& to, Task& task) {
  std::unique_ptr<TlsSession> tls;
  if (!server_name_.empty()) {
    const auto& authorities = context_.settings().authorities;
    const auto found = authorities.find(ca_file_);
    // Around a reload, a request's route may be of other rules than the settings are.
    tls = std::make_unique<TlsSession>(
        found != authorities.end() ? found->second : detail::client_tls(ca_file_), server_name_);
  }
  return std::make_unique<UpstreamConnection>(context_.loop, to, task, std::move(tls));
}

void UpstreamPool::report_failure(std::string_view cause) {
  context_.report("upstream " + authority_, cause);
}

std::unique_ptr<UpstreamConnection> UpstreamPool::take(Task& task, bool repeatable) {
  while (!idle_.empty()) {
    std::unique_ptr<UpstreamConnection> connection = std::move(idle_.back());
    idle_.pop_back();
    if (!is_usable(*connection)) continue;
    if (!repeatable && context_.now - connection->idle_since >= max_idle_time_if_unrepeatable)
      break;
    connection->stream.hand_to(task);
    return connection;
  }
  return nullptr;
}

void UpstreamPool::give_back(std::unique_ptr<UpstreamConnection> connection) {
  if (idle_.size() == max_idle_connections || !is_usable(*connection)) return;
  connection->stream.hand_to(*this);
  connection->idle_since = context_.now;
  idle_.push_back(std::move(connection));
}

void UpstreamPool::sweep() {
  addresses_.refresh_if_due();
  run();
}

void UpstreamPool::run() {
  std::erase_if(idle_, [this](const auto& connection) {
    return context_.now - connection->idle_since >= max_idle_time || !is_usable(*connection);
  });
}

bool UpstreamPool::is_usable(UpstreamConnection& connection) const {
  Stream& stream = connection.stream;
  return !stream.peer_closed() && !stream.broken() && !stream.fill() && stream.input().empty() &&
         addresses_.contains(connection.endpoint);
}

}  // namespace sluice::server
