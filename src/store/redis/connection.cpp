#include "store/redis/connection.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <boost/asio/connect.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "text/duration.hpp"

namespace sluice::detail::redis {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, asio::io_context::executor_type>;
using Time = std::chrono::steady_clock;

struct Pending {
  Connection::Handler handler;
  Time::time_point runs_at;
  bool had_grace = false;
};

}  // namespace

class Connection::Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(EventLoop& loop, Duration patience, std::function<void(const Ending&)> ended)
      : loop_(loop),
        socket_(loop.context()),
        resolver_(loop.context()),
        watchdog_(loop),
        patience_(patience),
        ended_(std::move(ended)) {}

  void open(const Settings& settings, const Endpoint& endpoint) {
    if (settings.tls) prepare_tls(settings, endpoint.host);
    if (endpoint.port == 0) return connect({asio::local::stream_protocol::endpoint(endpoint.host)});
    error_code not_an_address;
    const auto address = asio::ip::make_address(endpoint.host, not_an_address);
    if (!not_an_address)
      return connect(
          {asio::ip::tcp::endpoint(address, static_cast<unsigned short>(endpoint.port))});
    resolver_.async_resolve(endpoint.host, std::to_string(endpoint.port),
                            step([this](const auto& found) {
                              std::vector<Protocol::endpoint> addresses;
                              for (const auto& entry : found)
                                addresses.emplace_back(entry.endpoint());
                              connect(addresses);
                            }));
  }

  void send(std::string_view command, Handler handler, Duration blocks_for) {
    Time::time_point runs_at = Time::now() + blocks_for;
    if (!handlers_.empty()) runs_at = std::max(runs_at, handlers_.back().runs_at);
    handlers_.push_back({std::move(handler), runs_at});
    if (!watchdog_.running()) watch(patience_);
    if (queued_.empty()) loop_.post([self = shared_from_this()] { self->flush(); });
    queued_ += command;
  }

  void flush() {
    if (!connected_ || closed_ || !writing_.empty() || queued_.empty()) return;
    writing_.swap(queued_);
    with_stream([&](auto& stream) {
      asio::async_write(stream, asio::buffer(writing_), step([this](std::size_t) {
                          writing_.clear();
                          flush();
                        }));
    });
  }

  void set_patience(Duration patience) {
    patience_ = patience;
    watch(patience_);
  }

  void listen(std::function<void(const Reply&)> listener) { listener_ = std::move(listener); }

  void abandon() {
    ended_ = nullptr;
    close();
    loop_.post([self = shared_from_this()] { self->fail_handlers(); });
  }

 private:
  /// A completion handler that ends the connection on an error, and otherwise goes on to `next`.
  template <class Next>
  struct Step {
    void operator()(error_code error, const auto&... results) {
      if (self->closed_) return;
      if (error) return self->end({self->describe(error)});
      next(results...);
    }

    std::shared_ptr<Stream> self;
    Next next;
  };

  template <class Next>
  Step<Next> step(Next next) {
    return {shared_from_this(), std::move(next)};
  }

  void with_stream(const auto& use) { tls_ ? use(*tls_) : use(socket_); }

  /// Servers that Sentinels or a cluster name by address may bear the certificate of a seed's name.
  void prepare_tls(const Settings& settings, const std::string& host) {
    SSL_CTX_up_ref(settings.tls.get());
    asio::ssl::context context(settings.tls.get());
    tls_.emplace(socket_, context);
    std::vector<std::string> names{host};
    if (std::ranges::find(settings.seeds, host, &Endpoint::host) == settings.seeds.end()) {
      for (const Endpoint& seed : settings.seeds) names.push_back(seed.host);
    }
    tls_->set_verify_callback([names](bool trusted, asio::ssl::verify_context& chain) {
      if (!trusted) return false;
      const auto matches = [&](const std::string& name) {
        return asio::ssl::host_name_verification(name)(true, chain);
      };
      if (std::ranges::any_of(names, matches)) return true;
      X509_STORE_CTX_set_error(chain.native_handle(), X509_V_ERR_HOSTNAME_MISMATCH);
      return false;
    });
    error_code is_a_name;
    asio::ip::make_address(host, is_a_name);
    if (is_a_name) SSL_set_tlsext_host_name(tls_->native_handle(), host.c_str());
  }

  void connect(const std::vector<Protocol::endpoint>& addresses) {
    asio::async_connect(socket_, addresses, step([this](const Protocol::endpoint&) {
                          // Or programs that this one runs would inherit its login.
                          fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);
                          error_code not_tcp;
                          // NOLINTNEXTLINE(bugprone-unused-return-value)
                          socket_.set_option(asio::ip::tcp::no_delay(true), not_tcp);
                          if (!tls_) return begin();
                          tls_->async_handshake(asio::ssl::stream_base::client,
                                                step([this] { begin(); }));
                        }));
  }

  void begin() {
    connected_ = true;
    read();
    flush();
  }

  void read() {
    with_stream([&](auto& stream) {
      stream.async_read_some(asio::buffer(received_),
                             step([this](std::size_t size) { deliver(size); }));
    });
  }

  void deliver(std::size_t size) {
    reader_.feed({received_.data(), size});
    while (const OwnedReply owned = reader_.next()) {
      const Reply reply(owned.get());
      if (listener_) {
        handlers_.clear();
        listener_(reply);
        if (closed_) return;
        continue;
      }
      if (handlers_.empty()) return end({fmt::format("it said, unasked: {}", reply.text())});
      const Handler handler = std::move(handlers_.front().handler);
      handlers_.pop_front();
      handler(&reply);
      if (closed_) return;
    }
    if (reader_.broken()) return end({"its answer is not Redis's protocol"});
    read();
  }

  /// One timer serves every command: when it expires, it sleeps again for whatever is left.
  void watch(Duration delay) {
    watchdog_.start(delay, [this] {
      if (handlers_.empty()) return;
      const Duration left = handlers_.front().runs_at + patience_ - Time::now();
      if (left > Duration::zero()) return watch(left);
      // If this process was the one that stalled, the answer is waiting to be read.
      error_code ignored;
      if (connected_ && socket_.available(ignored) > 0 &&
          !std::exchange(handlers_.front().had_grace, true))
        return watch(patience_ / 4);
      shared_from_this()->end(
          {fmt::format("no answer within {}", format_duration(patience_)), true});
    });
  }

  std::string describe(error_code error) {
    if (error == asio::error::eof || error == asio::ssl::error::stream_truncated)
      return "it closed the connection";
    const long verdict = tls_ ? SSL_get_verify_result(tls_->native_handle()) : X509_V_OK;
    if (verdict == X509_V_OK) return error.message();
    return fmt::format("its certificate is not accepted: {}",
                       X509_verify_cert_error_string(verdict));
  }

  void close() {
    closed_ = true;
    watchdog_.cancel();
    resolver_.cancel();
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  void end(const Ending& ending) {
    close();
    if (const auto ended = std::exchange(ended_, nullptr)) ended(ending);
    fail_handlers();
  }

  void fail_handlers() {
    for (const Pending& pending : std::exchange(handlers_, {})) pending.handler(nullptr);
  }

  EventLoop& loop_;
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  asio::ip::tcp::resolver resolver_;
  Timer watchdog_;
  Duration patience_;
  std::function<void(const Ending&)> ended_;
  std::function<void(const Reply&)> listener_;
  bool connected_ = false;
  bool closed_ = false;
  std::deque<Pending> handlers_;
  std::string queued_;
  std::string writing_;
  ReplyReader reader_;
  std::array<char, 16384> received_{};
};

Connection::Connection(EventLoop& loop, const Settings& settings, const Endpoint& endpoint,
                       Duration patience, std::function<void(const Ending&)> ended)
    : stream_(std::make_shared<Stream>(loop, patience, std::move(ended))) {
  stream_->open(settings, endpoint);
}

Connection::~Connection() { stream_->abandon(); }

void Connection::send(std::string_view command, Handler handler, Duration blocks_for) {
  stream_->send(command, std::move(handler), blocks_for);
}
void Connection::listen(std::function<void(const Reply&)> listener) {
  stream_->listen(std::move(listener));
}
void Connection::flush() { stream_->flush(); }
void Connection::set_patience(Duration patience) { stream_->set_patience(patience); }

}  // namespace sluice::detail::redis
