#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include <sluice/http.hpp>
#include <sluice/rules.hpp>

namespace sluice::server {

/// Answers the requests of a listener itself, where the proxy would forward them. Thread-safe.
class Service {
 public:
  /// To be called once, on any thread. It does nothing if the client or the server has gone, and
  /// costs least before `handle` returns. Framing is added, and the body of a HEAD is dropped.
  using Respond = std::function<void(HttpReply)>;

  virtual ~Service() = default;

  /// Called when the head has arrived: a reply that spares reading the body, as for a wrong token.
  [[nodiscard]] virtual std::optional<HttpReply> screen(const HttpRequest& /*head*/) { return {}; }
  /// A longer body gets 413.
  [[nodiscard]] virtual std::size_t max_body() const = 0;
  /// Called with the whole request, which is borrowed until this returns. It runs on an event
  /// loop, so it must not block. If it throws, the connection is dropped.
  virtual void handle(const HttpRequest& request, Respond respond) = 0;
  /// Called, on any thread, once other rules are in force. They have the same listeners.
  virtual void reload(const Rules& rules) = 0;
  /// Called, on any thread, when the process begins to stop.
  virtual void drain() {}
};

}  // namespace sluice::server
