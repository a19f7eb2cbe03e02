#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "store/redis/resp.hpp"
#include "store/redis/settings.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

/// One pipelined connection. Any fault ends it for good, so that a late reply can never answer a
/// later command. It calls back only from its loop, never from inside a call to it.
class Connection {
 public:
  /// Gets null if the connection ended first, so that the command may or may not have run.
  using Handler = std::function<void(const Reply*)>;

  struct Ending {
    std::string cause;
    /// Whether the server stopped answering, as opposed to closing or refusing.
    bool silent = false;
  };

  /// Starts to connect. `ended` is called once, before the handlers that are left.
  Connection(EventLoop& loop, const Settings& settings, const Endpoint& endpoint, Duration patience,
             std::function<void(const Ending&)> ended);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Closes it without calling `ended`. Handlers that are left get null, later.
  ~Connection();

  /// Queues one command. All that are queued in one turn of the loop leave in one write.
  /// One that `blocks_for` a time has that much more for its reply, and so have those behind it.
  void send(std::string_view command, Handler handler, Duration blocks_for = {});
  /// Sends what is queued without waiting for the turn to end.
  void flush();
  /// From now on every reply goes to `listener`, and any of them answers all commands.
  void listen(std::function<void(const Reply&)> listener);
  /// How long a command may wait for its reply.
  void set_patience(Duration patience);

 private:
  class Stream;
  std::shared_ptr<Stream> stream_;
};

}  // namespace sluice::detail::redis
