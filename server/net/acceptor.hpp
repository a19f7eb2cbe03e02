#pragma once

#include <functional>
#include <string_view>

#include "net/endpoint.hpp"
#include "net/event_loop.hpp"
#include "net/ticker.hpp"

namespace sluice::server {

/// Takes connections from a listening socket. When it cannot, as when descriptors run out, it
/// leaves them queued and tries again shortly.
class Acceptor final : private Task {
 public:
  using Accepted = std::function<void(Descriptor, const Endpoint& peer)>;
  using Failed = std::function<void(std::string_view cause)>;

  Acceptor(EventLoop& loop, Descriptor listener, Accepted accepted, Failed failed);

  /// Takes every connection that is already queued, since closing would reset them.
  void take_backlog();

 private:
  void run() override;
  /// False once no more can be taken.
  bool take(int most);

  EventLoop& loop_;
  Descriptor listener_;
  Watch watch_;
  Ticker retry_;
  Accepted accepted_;
  Failed failed_;
};

}  // namespace sluice::server
