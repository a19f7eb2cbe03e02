#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "store/redis/connection.hpp"
#include "store/redis/replication.hpp"
#include "store/redis/settings.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

/// Keeps a connection to one server, and is its circuit breaker: while it is down nothing waits for
/// it, and only its own handshakes probe the server.
class Link : public std::enable_shared_from_this<Link> {
 public:
  enum class Role { data, sentinel };
  enum class State {
    /// Worth waiting for: it is new, or was closed in good order a moment ago.
    connecting,
    up,
    down,
  };

  /// What the server said of itself in the last handshake.
  struct Server {
    std::string product;
    std::string version;
    bool clustered = false;
  };

  /// `changed` is called from the loop at each change of state.
  Link(EventLoop& loop, const Settings& settings, Endpoint endpoint, Role role,
       std::function<void()> changed);

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_up() const { return state_ == State::up; }
  /// Why it is down.
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] const Server& server() const { return server_; }

  /// Only while it is up.
  [[nodiscard]] Connection& connection() { return *connection_; }
  [[nodiscard]] Replication& replication() { return replication_; }
  /// Drops the connection, and is down until a later handshake succeeds.
  void fail(std::string cause);

 private:
  void connect();
  void shake_hands();
  void greeted(const Reply& hello);
  void ended(const Connection::Ending& ending);
  void become_connecting();
  void become_up();
  void become_down(std::string cause);
  void announce();
  void keep_alive();

  EventLoop& loop_;
  const Settings& settings_;
  Endpoint endpoint_;
  Role role_;
  std::function<void()> changed_;
  State state_ = State::connecting;
  std::string cause_;
  Server server_;
  Duration backoff_{};
  std::chrono::steady_clock::time_point reconnected_at_{};
  /// Ends `connecting`.
  Timer deadline_;
  /// The next attempt, or while it is up the next ping.
  Timer next_;
  Replication replication_{loop_, settings_, *this};
  std::unique_ptr<Connection> connection_;
};

}  // namespace sluice::detail::redis
