#include <thread>

#include <gtest/gtest.h>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/vector_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sluice/adapters/beast.hpp>

#include "adapters/host.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

BeastResponse answer_of(const App& app, const BeastRequest& request, const Permit& permit) {
  const AppReply reply = app({.method = request.method_string(),
                              .target = request.target(),
                              .body = request.body(),
                              .fence = permit.fence(),
                              .app = permit.app()});
  BeastResponse response(static_cast<http::status>(reply.status), request.version(), reply.body);
  response.set(http::field::content_type, "application/json");
  for (const auto& [name, value] : reply.headers) response.insert(name, value);
  response.prepare_payload();
  return response;
}

BeastResponse server_error() {
  BeastResponse response(http::status::internal_server_error, 11);
  response.prepare_payload();
  return response;
}

enum class BeastStyle { handler, steps };

/// A server on one thread.
class RunningBeast final : public Running {
 public:
  RunningBeast(Site site, BeastStyle style) : site_(std::move(site)), style_(style) {
    co_spawn(context_, accept_all(), asio::detached);
    thread_ = std::jthread([this] { context_.run(); });
  }
  ~RunningBeast() override { context_.stop(); }

  [[nodiscard]] int port() const override { return port_; }

 private:
  asio::awaitable<void> accept_all() {
    while (true) {
      tcp::socket socket = co_await acceptor_.async_accept(asio::use_awaitable);
      co_spawn(context_, converse(std::move(socket)), asio::detached);
    }
  }

  asio::awaitable<void> converse(tcp::socket socket) {
    const std::string peer = socket.remote_endpoint().address().to_string();
    boost::beast::flat_buffer buffer;
    while (true) {
      BeastRequest request;
      co_await http::async_read(socket, buffer, request, asio::use_awaitable);
      auto responding =
          style_ == BeastStyle::steps ? by_steps(request, peer) : by_handler(request, peer);
      BeastResponse response = co_await std::move(responding);
      co_await http::async_write(socket, response, asio::use_awaitable);
    }
  }

  asio::awaitable<BeastResponse> by_handler(BeastRequest& request, std::string_view peer) {
    const auto handle = [this](const BeastRequest& admitted,
                               const Permit& permit) -> asio::awaitable<BeastResponse> {
      co_await asio::post(context_, asio::use_awaitable);
      co_return answer_of(site_.app, admitted, permit);
    };
    const BeastHandler handler(site_.checkpoint, handle);
    try {
      co_return co_await handler(request, peer);
    } catch (const std::runtime_error&) {
      co_return server_error();
    }
  }

  asio::awaitable<BeastResponse> by_steps(BeastRequest& request, std::string_view peer) {
    BeastPassage passage(site_.checkpoint, request, peer);
    const bool is_admitted = co_await passage.async_admit(asio::use_awaitable);
    if (!is_admitted) co_return passage.refusal();
    BeastResponse response;
    try {
      // Once it is admitted, the request is the handler's.
      response = answer_of(site_.app, std::exchange(request, {}), passage.permit());
    } catch (const std::runtime_error&) {
      response = server_error();
    }
    co_await passage.async_finish(response, asio::use_awaitable);
    co_return response;
  }

  Site site_;
  BeastStyle style_;
  asio::io_context context_;
  tcp::acceptor acceptor_{context_, {asio::ip::address_v4::loopback(), 0}};
  int port_ = acceptor_.local_endpoint().port();
  std::jthread thread_;
};

TEST(Beast, ABlockingServerAdmitsAndFinishes) {
  Engine engine;
  const Checkpoint orders(engine, "p", {.idempotent = Idempotent{.replay = true}});
  BeastRequest request(http::verb::post, "/orders", 11, "sku=7");
  BeastPassage first(orders, request, "203.0.113.5");
  ASSERT_TRUE(first.admit());
  BeastResponse response(http::status::created, 11, "made");
  first.finish(response);

  BeastPassage second(orders, request, "203.0.113.5");
  ASSERT_FALSE(second.admit());
  EXPECT_EQ(second.refusal().body(), "made");
}

TEST(Beast, ABodyOfAnotherTypeIsRefusedOnlyIfARuleReadsIt) {
  Engine engine;
  http::request<http::vector_body<char>> request(http::verb::post, "/sms", 11);
  EXPECT_TRUE(BeastPassage({engine, "a", {.limits = {{.key = "ip"}}}}, request, "::1").admit());
  BeastPassage keyed({engine, "b", {.limits = {{.key = "param.mobile"}}}}, request, "::1");
  ASSERT_FALSE(keyed.admit());
  EXPECT_EQ(keyed.refusal().result_int(), 415U);
}

TEST(Beast, ACancelledAdmissionIsRefusedAndGivesBackWhatItTakes) {
  Engine engine({.clock = std::make_shared<ManualClock>()});
  const Policy policy{.limits = {{.key = "global", .count = 2}}, .lock = Lock{}};
  const Guard guard = engine.guard("p", policy);
  Permit held = guard.admit({});
  {
    asio::io_context context;
    asio::cancellation_signal cancel;
    BeastRequest request(http::verb::get, "/", 11);
    BeastPassage passage({engine, "p", policy}, request, "::1");
    unsigned status = 0;
    const auto decided = [&](bool is_admitted) {
      status = is_admitted ? 200 : passage.refusal().result_int();
    };
    passage.async_admit(bind_executor(context, bind_cancellation_slot(cancel.slot(), decided)));
    cancel.emit(asio::cancellation_type::terminal);
    context.run();
    EXPECT_EQ(status, 503U);
  }
  held.finish(Outcome::success);
  EXPECT_TRUE(wait_until([&] { return static_cast<bool>(guard.admit({})); }));
}

}  // namespace

std::vector<Host> hosts() {
  return {
      {.name = "handler", .start = start<RunningBeast, BeastStyle::handler>},
      {.name = "steps", .start = start<RunningBeast, BeastStyle::steps>, .declares_policy = true}};
}

}  // namespace sluice::test
