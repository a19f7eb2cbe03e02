// Run it as: example_beast examples/adapters/rules.yaml 8080
//   curl -i -d mobile=13800000000 localhost:8080/sms
//   curl -i -d sku=7 localhost:8080/orders
#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <sluice/adapters/beast.hpp>

#include "program.hpp"

namespace {

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using sluice::BeastRequest;
using sluice::BeastResponse;

BeastResponse text(const BeastRequest& request, http::status status, const std::string& line) {
  BeastResponse response(status, request.version(), line + "\n");
  response.keep_alive(request.keep_alive());
  response.prepare_payload();
  return response;
}

BeastResponse send_code(const BeastRequest& request) {
  return text(request, http::status::ok, "sent for " + request.body());
}

BeastResponse other_routes(const BeastRequest& request, const sluice::Permit& permit) {
  if (request.method() != http::verb::post || request.target() != "/orders")
    return text(request, http::status::not_found, "not found");
  return text(request, http::status::ok, "ordered at fence " + std::to_string(permit.fence()));
}

/// Ends, by an exception, when the client does.
asio::awaitable<void> converse(tcp::socket socket, const auto& sms, const auto& rest) {
  const std::string peer = socket.remote_endpoint().address().to_string();
  boost::beast::flat_buffer buffer;
  for (bool goes_on = true; goes_on;) {
    BeastRequest request;
    co_await http::async_read(socket, buffer, request, asio::use_awaitable);
    auto responding = request.target() == "/sms" ? sms(request, peer) : rest(request, peer);
    BeastResponse response = co_await std::move(responding);
    co_await http::async_write(socket, response, asio::use_awaitable);
    goes_on = response.keep_alive();
  }
}

asio::awaitable<void> accept_all(tcp::acceptor& acceptor, const auto& sms, const auto& rest) {
  while (true) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    co_spawn(acceptor.get_executor(), converse(std::move(socket), sms, rest), asio::detached);
  }
}

void serve(sluice::Engine& engine, int port) {
  // A policy beside its handler.
  const sluice::Policy policy{.limits = {{.key = "phone(param.mobile)", .count = 1, .per = 1min}}};
  const sluice::BeastHandler sms({engine, "sms", policy}, send_code);
  // Every other route under the rule file.
  const sluice::BeastHandler rest(engine, other_routes);

  asio::io_context context;
  tcp::acceptor acceptor(context,
                         {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)});
  co_spawn(context, accept_all(acceptor, sms, rest), asio::detached);
  context.run();
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, serve); }
