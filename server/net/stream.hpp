#pragma once

#include <cstdint>

#include "net/buffer.hpp"
#include "net/event_loop.hpp"

namespace sluice::server {

/// A connection with its queues. It makes a system call only when the loop has seen that one can
/// succeed. The two directions end apart: what arrived can still be read after a write has failed.
class Stream {
 public:
  /// `task` is scheduled whenever the stream may be able to go on.
  Stream(EventLoop& loop, Descriptor socket, Task& task);
  void hand_to(Task& task) { watch_.task = &task; }

  Buffer& input() { return input_; }
  Buffer& output() { return output_; }

  /// Reads once into `input`. True if bytes or the end arrived.
  bool fill() { return watch_.readable && !ended_ && receive(); }
  /// Writes once from `output`. True if bytes went, or writing failed and they were dropped.
  bool flush() { return watch_.writable && !output_.empty() && transmit(); }
  /// Ends the outgoing direction. `output` must be empty.
  void end_output();
  /// Makes the coming close a reset, which no peer mistakes for the end of a message.
  void abort_on_close();

  /// Nothing more will enter `input`.
  [[nodiscard]] bool ended() const { return ended_; }
  /// The peer has ended its direction, though not all that it sent may have been read yet.
  [[nodiscard]] bool peer_closed() const { return watch_.peer_closed; }
  [[nodiscard]] bool broken() const { return watch_.reset || error_ != 0; }
  /// The first `errno` that a read or write met, or 0.
  [[nodiscard]] int error() const { return error_; }
  [[nodiscard]] std::uint64_t received() const { return received_; }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t traffic() const { return received_ + sent_; }

 private:
  bool receive();
  bool transmit();

  Descriptor socket_;
  Watch watch_;
  Buffer input_;
  Buffer output_;
  std::uint64_t received_ = 0;
  std::uint64_t sent_ = 0;
  int error_ = 0;
  bool ended_ = false;
  bool output_ended_ = false;
};

}  // namespace sluice::server
