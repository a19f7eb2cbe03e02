#include "key/http_get.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <iterator>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <sluice/error.hpp>

#include "text/header_value.hpp"
#include "thread/background.hpp"

namespace sluice::detail {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Executor = asio::io_context::executor_type;
using Tcp = asio::ip::tcp;

/// Of a reply as it arrives, with its headers and framing.
constexpr std::size_t max_reply = 1024 * 1024;

/// One request on a connection of its own. Lives on the loop's thread.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(const Executor& executor, HostPort server, std::string request,
           std::function<void(GetResult)> done)
      : server_(std::move(server)),
        request_(std::move(request)),
        done_(std::move(done)),
        timer_(executor),
        resolver_(executor),
        socket_(executor) {
    parser_.header_limit(64 * 1024);
    parser_.body_limit(max_reply);
  }

  void expire_after(Duration timeout) {
    timer_.expires_after(timeout);
    timer_.async_wait(
        [self = shared_from_this()](error_code) { self->fail("did not answer in time"); });
  }

  void send() {
    if (!done_) return;
    resolver_.async_resolve(
        server_.host, std::to_string(server_.port), Tcp::resolver::numeric_service,
        [self = shared_from_this()](error_code error, const Tcp::resolver::results_type& found) {
          if (self->goes_on(error, "has a host name that does not resolve")) self->connect(found);
        });
  }

 private:
  bool goes_on(error_code error, std::string_view fault) {
    if (error) fail(fault);
    return done_ != nullptr;
  }

  /// Asio's own sockets are inherited by programs that this one runs, which could read a reply.
  void connect(const Tcp::resolver::results_type& endpoints, std::size_t tried = 0) {
    if (tried == endpoints.size()) return fail("cannot be reached");
    const Tcp::endpoint to = *std::next(endpoints.begin(), static_cast<std::ptrdiff_t>(tried));
    const int opened = socket(to.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0) return connect(endpoints, tried + 1);
    error_code refused;
    socket_.close(refused);  // NOLINT(bugprone-unused-return-value)
    if (socket_.assign(to.protocol(), opened, refused)) {
      close(opened);
      return fail("cannot be reached");
    }
    socket_.async_connect(to, [self = shared_from_this(), endpoints, tried](error_code error) {
      if (self->done_) error ? self->connect(endpoints, tried + 1) : self->write();
    });
  }

  void write() {
    asio::async_write(socket_, asio::buffer(request_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        if (self->goes_on(error, "closed the connection")) self->read();
                      });
  }

  void read() {
    chunk_.resize(8 * 1024);
    socket_.async_read_some(asio::buffer(chunk_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              if (self->done_) self->received(error, size);
                            });
  }

  void received(error_code error, std::size_t size) {
    total_ += size;
    if (total_ > max_reply) return fail("sent over 1 MiB");
    unparsed_.append(chunk_, 0, size);
    if (error == asio::error::eof && parser_.is_header_done()) {
      error.clear();
      parser_.put_eof(error);
    }
    while (!error && !unparsed_.empty() && !parser_.is_done()) {
      unparsed_.erase(0, parser_.put(asio::buffer(unparsed_), error));
    }
    if (error && error != http::error::need_more) return fail("sent a broken or oversized reply");
    if (!parser_.is_done()) return read();
    finish({static_cast<int>(parser_.get().result_int()), std::move(parser_.get().body())});
  }

  void fail(std::string_view fault) { finish({.fault = fault}); }

  void finish(GetResult result) {
    if (!done_) return;
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
    resolver_.cancel();
    timer_.cancel();
    std::exchange(done_, nullptr)(std::move(result));
  }

  HostPort server_;
  std::string request_;
  std::function<void(GetResult)> done_;
  asio::steady_timer timer_;
  Tcp::resolver resolver_;
  Tcp::socket socket_;
  std::string chunk_;
  std::string unparsed_;
  std::size_t total_ = 0;
  http::response_parser<http::string_body> parser_;
};

}  // namespace

HttpUrl HttpUrl::parse(std::string_view text) {
  constexpr std::string_view scheme = "http://";
  if (!starts_with_ignoring_case(text, scheme) ||
      std::ranges::any_of(text, [](char c) { return c <= ' ' || c > '~' || c == '#'; })) {
    throw ConfigError("", "write a plain http:// URL, such as http://127.0.0.1:3000/me");
  }
  const std::string_view origin = text.substr(0, text.find_first_of("/?", scheme.size()));
  const std::string_view target = text.substr(origin.size());
  return {std::string(origin.substr(scheme.size())), upstream_address(origin),
          (target.starts_with('/') ? "" : "/") + std::string(target)};
}

struct HttpGetter::Loop {
  /// The thread shares it, since a `done` may destroy the getter.
  std::shared_ptr<asio::io_context> context = std::make_shared<asio::io_context>(1);
  asio::executor_work_guard<Executor> work{context->get_executor()};
  std::thread thread;
};

HttpGetter::HttpGetter(HttpUrl url, Duration timeout) : url_(std::move(url)), timeout_(timeout) {}

HttpGetter::~HttpGetter() {
  if (!loop_) return;
  loop_->work.reset();
  if (loop_->thread.get_id() == std::this_thread::get_id()) {
    loop_->thread.detach();
  } else {
    loop_->thread.join();
  }
}

std::function<void()> HttpGetter::prepare(std::string_view headers,
                                          std::function<void(GetResult)> done) {
  if (!loop_) {
    auto loop = std::make_unique<Loop>();
    loop->thread =
        start_background_thread("sluice-lookup", [context = loop->context] { context->run(); });
    loop_ = std::move(loop);
  }
  const Executor executor = loop_->context->get_executor();
  std::string request = fmt::format(
      "GET {} HTTP/1.1\r\nHost: {}\r\nAccept: application/json\r\nConnection: close\r\n{}\r\n",
      url_.target, url_.authority, headers);
  auto exchange =
      std::make_shared<Exchange>(executor, url_.address, std::move(request), std::move(done));
  asio::post(executor, [exchange, timeout = timeout_] { exchange->expire_after(timeout); });
  return [executor, exchange] { asio::post(executor, [exchange] { exchange->send(); }); };
}

}  // namespace sluice::detail
