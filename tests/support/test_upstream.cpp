#include "support/test_upstream.hpp"

#include <utility>

#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

std::string url_of(const std::string& host, int port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "http://[" : "http://") + host + (ipv6 ? "]:" : ":") + std::to_string(port);
}

}  // namespace

TestUpstream::TestUpstream(Script script, const std::string& host, int port)
    : script_(std::move(script)),
      listener_(host, port),
      port_(listener_.port()),
      url_(url_of(host, port_)),
      acceptor_([this] { accept_all(); }) {}

TestUpstream::~TestUpstream() {
  stopping_ = true;
  listener_.shut_down();
  acceptor_.join();
}

std::vector<HttpMessage> TestUpstream::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void TestUpstream::accept_all() {
  std::list<Socket> sockets;
  std::list<std::jthread> threads;
  while (!stopping_) {
    std::optional<Socket> accepted = listener_.accept();
    if (!accepted) continue;
    ++connections_;
    ++open_connections_;
    Socket& socket = sockets.emplace_back(std::move(*accepted));
    threads.emplace_back([this, &socket] {
      serve(socket);
      socket.shut_down();
      --open_connections_;
    });
  }
  for (const Socket& socket : sockets) socket.shut_down();
}

void TestUpstream::serve(Socket& socket) {
  while (true) {
    if (!socket.readable(patience)) continue;
    const HttpMessage request = read_message(socket);
    if (request.head.empty()) return;
    {
      const std::scoped_lock lock(mutex_);
      requests_.push_back(request);
    }
    if (!request.complete) return;
    const std::string reply = script_ ? script_(request) : reply_text(200, "ok");
    if (reply.empty() || !socket.send(reply)) return;
    if (request.header("Connection") == "close") return;
  }
}

}  // namespace sluice::test
