#include "tokens/envoy/grpc_server.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sluice/error.hpp>

#include "net/acceptor.hpp"
#include "net/socket.hpp"
#include "proxy/failure_log.hpp"
#include "proxy/swappable.hpp"
#include "rules/field_check.hpp"
#include "thread/background.hpp"
#include "time/steady_time.hpp"
#include "tokens/envoy/grpc_connection.hpp"

namespace sluice::server::tokens {
namespace {

constexpr std::chrono::milliseconds sweep_interval{100};
/// Calls that were sent before the first GOAWAY arrived are still taken for this long.
constexpr std::chrono::milliseconds stop_notice{200};
/// Envoy waits milliseconds for an answer, so a longer drain would only delay the exit.
constexpr std::chrono::seconds longest_drain{2};

struct GrpcSettings {
  explicit GrpcSettings(const Rules& rules) : timeouts(rules.timeouts) {
    const std::optional<Tls>& files = rules.token_service->tls;
    if (!files) return;
    tls = detail::within("token_service.tls",
                         [&] { return listener_tls(*files, HttpVersion::http2); });
  }

  Timeouts timeouts;
  TlsContext tls;
};

}  // namespace

class GrpcServer::Impl {
 public:
  Impl(GrpcMethod method, Descriptor listener, const Rules& rules, LogSink log,
       const TokenOptions& options)
      : time_(options.clock),
        failures_(std::move(log)),
        most_connections_(options.max_grpc_connections),
        settings_(std::make_shared<GrpcSettings>(rules)),
        context_{std::move(method), [this](auto subject, auto cause) { warn(subject, cause); }} {
    acceptor_.emplace(
        context_.loop, std::move(listener),
        [this](Descriptor socket, const Endpoint& /*peer*/) { adopt(std::move(socket)); },
        [this](std::string_view cause) { warn("cannot accept connections", cause); });
    thread_ = detail::start_background_thread("sluice-grpc", [this] { run(); });
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    context_.mailbox->post([this] { is_stopped_ |= acceptor_.has_value(); });
    thread_.join();
  }

  void reload(const Rules& rules) {
    try {
      settings_.set(std::make_shared<GrpcSettings>(rules));
    } catch (const ConfigError& error) {
      warn("kept the earlier certificate and timeouts", error.what());
    }
  }

  void drain() {
    context_.mailbox->post([this] {
      if (!acceptor_) return;
      acceptor_->take_backlog();
      acceptor_.reset();
      for (const auto& [number, connection] : context_.connections) connection->announce_stop();
      notice_.emplace(context_.loop, stop_notice, stop_connections_);
      deadline_.emplace(context_.loop,
                        std::min<Duration>(longest_drain, settings_.get()->timeouts.drain), stop_);
    });
  }

 private:
  [[nodiscard]] Duration now() const { return detail::as_duration(time_.now()); }

  void warn(std::string_view subject, std::string_view cause) {
    failures_.report(now(), fmt::format("Envoy's rate limits: {}", subject), cause);
  }

  void run() {
    GrpcContext::current = &context_;
    while (!is_stopped_ && (acceptor_ || !context_.connections.empty())) context_.loop.turn();
    context_.connections.clear();
    context_.mailbox->close();
  }

  void adopt(Descriptor socket) {
    if (context_.connections.size() >= most_connections_)
      return warn("closed a connection", fmt::format("{} are open already", most_connections_));
    const TlsContext tls = settings_.get()->tls;
    const std::uint64_t number = ++accepted_;
    context_.connections.emplace(number, std::make_unique<GrpcConnection>(
                                             context_, number, std::move(socket),
                                             tls ? std::make_unique<TlsSession>(tls) : nullptr));
  }

  void sweep() {
    const Duration time = now();
    const Timeouts timeouts = settings_.get()->timeouts;
    for (const auto& [number, connection] : context_.connections)
      connection->check_deadlines(time, timeouts);
    failures_.catch_up(time);
  }

  detail::SteadyTime time_;
  FailureLog failures_;
  std::size_t most_connections_;
  Swappable<GrpcSettings> settings_;

  // For the thread alone, but for the mailbox.
  GrpcContext context_;
  Ticker sweeper_{context_.loop, sweep_interval, [this] { sweep(); }};
  /// Unset once a drain has begun.
  std::optional<Acceptor> acceptor_;
  std::uint64_t accepted_ = 0;
  bool is_stopped_ = false;
  FunctionTask stop_connections_{[this] {
    for (const auto& [number, connection] : context_.connections) connection->stop();
  }};
  FunctionTask stop_{[this] { is_stopped_ = true; }};
  std::optional<Alarm> notice_;
  std::optional<Alarm> deadline_;

  std::thread thread_;
};

GrpcServer::GrpcServer(GrpcMethod method, const Rules& rules, LogSink log,
                       const TokenOptions& options) {
  Descriptor listener = open_listener(listen_address(rules.token_service->grpc_listen));
  const Endpoint bound = local_endpoint(listener);
  log(LogLevel::info, "token service's gRPC at " + authority({bound.address(), bound.port()}));
  impl_ = std::make_unique<Impl>(std::move(method), std::move(listener), rules, std::move(log),
                                 options);
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::reload(const Rules& rules) { impl_->reload(rules); }

void GrpcServer::drain() { impl_->drain(); }

}  // namespace sluice::server::tokens
