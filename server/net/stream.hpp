#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "net/buffer.hpp"
#include "net/tls.hpp"
#include "net/wire.hpp"

namespace sluice::server {

/// A connection with its queues. The two directions end apart: what arrived can still be read after
/// a write has failed.
class Stream final : private Task {
 public:
  /// `task` is scheduled whenever the stream may be able to go on. With `tls`, the queues and the
  /// counts are of plain text.
  Stream(EventLoop& loop, Descriptor socket, Task& task, std::unique_ptr<TlsSession> tls = nullptr);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override;
  void hand_to(Task& task) {
    wire_.watch.task = &task;
    has_written_ = false;
  }

  Buffer& input() { return input_; }
  Buffer& output() { return output_; }

  /// Reads once into `input`. True if bytes or the end arrived.
  bool fill() { return (wire_.watch.readable || tls_) && !ended_ && receive(); }
  /// Writes once from `output`. True if bytes went, or writing failed and they were dropped.
  bool flush() { return can_write() && transmit(output_.size()); }
  /// The same, but in a busy turn it writes what is there now at the turn's end, and schedules the
  /// task. The next call then tells of that.
  bool flush_soon() {
    if (std::exchange(has_written_, false)) return true;
    if (!can_write()) return false;
    due_size_ = output_.size();
    return !loop_.write_later(*this) && transmit(due_size_);
  }
  /// Whether both streams are plain and have nothing queued, and `to` has room.
  [[nodiscard]] bool can_splice_to(const Stream& to) const {
    return !tls_ && !ended_ && input_.empty() && !to.tls_ && to.output_.empty() &&
           to.wire_.watch.writable;
  }
  /// Reads up to `most` bytes and writes them to `to`, within the kernel. Those that it does not
  /// take at once go to its `output`. Gives how many were read: zero at the end, or nothing if it
  /// must wait. The thread must block SIGPIPE.
  std::optional<std::size_t> splice_to(Stream& to, std::uint64_t most);
  /// Ends the outgoing direction. `output` must be empty. With TLS it may have to wait, and is then
  /// false, and to be called again.
  bool end_output();
  /// Makes the coming close a reset, which no peer mistakes for the end of a message.
  void abort_on_close();

  [[nodiscard]] bool has_tls() const { return tls_ != nullptr; }
  /// Nothing more will enter `input`.
  [[nodiscard]] bool ended() const { return ended_; }
  /// The peer has ended its direction, though not all that it sent may have been read yet.
  [[nodiscard]] bool peer_closed() const { return wire_.watch.peer_closed; }
  [[nodiscard]] bool broken() const { return wire_.watch.reset || wire_.error != 0; }
  /// The first `errno` that a read or write met, or 0.
  [[nodiscard]] int error() const { return wire_.error; }
  /// That error in words, or why TLS failed.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] std::uint64_t received() const { return received_; }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t traffic() const { return received_ + sent_; }

 private:
  bool receive();
  [[nodiscard]] bool can_write() const { return wire_.watch.writable && !output_.empty(); }
  bool transmit(std::size_t most);
  void run() override;

  EventLoop& loop_;
  Wire wire_;
  std::unique_ptr<TlsSession> tls_;
  Buffer input_;
  Buffer output_;
  std::uint64_t received_ = 0;
  std::uint64_t sent_ = 0;
  std::size_t due_size_ = 0;
  bool has_written_ = false;
  bool ended_ = false;
  bool output_ended_ = false;
};

}  // namespace sluice::server
