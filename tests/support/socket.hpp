#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace sluice::test {

/// A blocking TCP connection. A read or write that stalls for `patience` throws.
/// One thread may read while another writes.
class Socket {
 public:
  /// Connects to a numeric address, from the address `from` if one is given. Throws if refused.
  explicit Socket(int port, const std::string& host = "127.0.0.1", const std::string& from = "");
  Socket(Socket&& other) noexcept;
  ~Socket() { close(); }

  /// False if the other end has gone.
  bool send(std::string_view bytes) const;
  /// Sends what fits without waiting longer than `limit`, and returns how much that was.
  std::size_t send_some(std::string_view bytes, std::chrono::milliseconds limit) const;

  /// At least one byte and up to `most`; empty at the end of the stream.
  std::string read_some(std::size_t most = 65536);
  /// Short only at the end of the stream.
  std::string read(std::size_t size);
  /// Up to and including `delimiter`, or else to the end of the stream.
  std::string read_until(std::string_view delimiter);
  std::string read_to_end() { return read(std::string::npos); }
  /// Whether a read would return within `limit`.
  [[nodiscard]] bool readable(std::chrono::milliseconds limit = {}) const;
  /// Whether a read has met a reset rather than an orderly end.
  [[nodiscard]] bool was_reset() const { return was_reset_; }

  /// Ends the stream that this end writes.
  void half_close() const;
  /// Ends both streams, which wakes any thread that is blocked on them.
  void shut_down() const;
  void close();
  /// Closes with a reset.
  void reset();

 private:
  friend class Listener;
  struct Accepted {
    int descriptor;
  };
  explicit Socket(Accepted accepted);
  bool fill();

  int descriptor_;
  std::string unread_;
  bool was_reset_ = false;
};

class Listener {
 public:
  /// Port 0 is any free one. Once more than `backlog` connections wait, the next gets no answer.
  explicit Listener(const std::string& host = "127.0.0.1", int port = 0, int backlog = 4096);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  [[nodiscard]] int port() const;
  /// Nothing after `shut_down`, or if nobody connects within `patience`.
  [[nodiscard]] std::optional<Socket> accept() const;
  /// Whether `accept` would return within `limit`.
  [[nodiscard]] bool pending(std::chrono::milliseconds limit = {}) const;
  /// Refuses further connections, and wakes a thread that is blocked in `accept`.
  void shut_down() const;

 private:
  int descriptor_;
};

/// A loopback port on which nothing listens just now.
[[nodiscard]] int free_port();
/// Whether a server could listen on this loopback port.
[[nodiscard]] bool is_free(int port);
/// Whether something listens on this loopback port.
[[nodiscard]] bool is_listening(int port);

}  // namespace sluice::test
