#include "net/acceptor.hpp"

#include <sys/socket.h>

#include <utility>

#include "net/socket.hpp"

namespace sluice::server {
namespace {

/// Keeps a flood of connections from starving the loop's other work.
constexpr int accepts_per_turn = 64;
constexpr std::chrono::milliseconds retry_interval{100};

}  // namespace

Acceptor::Acceptor(EventLoop& loop, Descriptor listener, Accepted accepted, Failed failed)
    : loop_(loop),
      listener_(std::move(listener)),
      watch_(loop, listener_, *this),
      retry_(loop, retry_interval, [this] { run(); }),
      accepted_(std::move(accepted)),
      failed_(std::move(failed)) {}

void Acceptor::take_backlog() { take(SOMAXCONN); }

void Acceptor::run() {
  if (watch_.readable && take(accepts_per_turn)) loop_.schedule(*this);
}

bool Acceptor::take(int most) {
  try {
    for (int taken = 0; taken < most; ++taken) {
      Endpoint peer;
      Descriptor socket = accept_from(listener_, peer);
      watch_.readable = static_cast<bool>(socket);
      if (!socket) return false;
      accepted_(std::move(socket), peer);
    }
    return true;
  } catch (const std::system_error& error) {
    failed_(error.code().message());
    return false;
  }
}

}  // namespace sluice::server
