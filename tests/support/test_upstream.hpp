#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "support/http_message.hpp"
#include "support/socket.hpp"

namespace sluice::test {

/// An HTTP server with a thread for each connection, which records the requests that it reads.
/// A test that needs to play the server byte by byte can use a bare `Listener` instead.
class TestUpstream {
 public:
  /// Gives the bytes to send for a whole request; none closes the connection. Called from many
  /// threads, and may block.
  using Script = std::function<std::string(const HttpMessage&)>;

  /// Without a script, answers 200 "ok".
  explicit TestUpstream(Script script = {}, const std::string& host = "127.0.0.1", int port = 0);
  ~TestUpstream();

  [[nodiscard]] int port() const { return port_; }
  /// Such as "http://127.0.0.1:40000".
  [[nodiscard]] const std::string& url() const { return url_; }
  /// In order of arrival. Each is recorded before it is answered.
  [[nodiscard]] std::vector<HttpMessage> requests() const;
  /// How many have been accepted, and how many of those have not ended.
  [[nodiscard]] std::size_t connections() const { return connections_; }
  [[nodiscard]] std::size_t open_connections() const { return open_connections_; }

 private:
  void accept_all();
  void serve(Socket& socket);

  Script script_;
  Listener listener_;
  int port_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<HttpMessage> requests_;
  std::atomic<std::size_t> connections_ = 0;
  std::atomic<std::size_t> open_connections_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread acceptor_;
};

}  // namespace sluice::test
