#include "net/stream.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <utility>

namespace sluice::server {
namespace {

constexpr std::size_t smallest_read = 4096;
/// What was read is copied to another block, which may already hold a head or some backlog.
constexpr std::size_t largest_read = Buffer::block_size / 4 * 3;

/// `recv` or `send` without glibc's cancellation point, which costs two atomic operations a call.
ssize_t transfer(long call, const Descriptor& socket, const char* data, std::size_t size,
                 long flags) {
  return syscall(call, long{socket.get()}, data, size, flags, nullptr, nullptr);
}

}  // namespace

Stream::Stream(EventLoop& loop, Descriptor socket, Task& task)
    : socket_(std::move(socket)), watch_(loop, socket_, task) {}

bool Stream::receive() {
  const std::span<char> room = input_.spare(smallest_read);
  const std::size_t asked = std::min(room.size(), largest_read);
  const ssize_t result = transfer(SYS_recvfrom, socket_, room.data(), asked, 0);
  const int error = result < 0 ? errno : 0;
  const std::size_t size = std::max<ssize_t>(result, 0);
  input_.commit(size);
  received_ += size;

  if (error == EAGAIN) {
    watch_.readable = false;
    return false;
  }
  // A short read has emptied the socket of all but an end, which brings no second event.
  watch_.readable = size == asked || watch_.peer_closed;
  ended_ = size == 0;
  if (error_ == 0) error_ = error;
  return true;
}

bool Stream::transmit() {
  const std::string_view bytes = output_.view();
  const ssize_t size = transfer(SYS_sendto, socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size >= 0) {
    watch_.writable = std::cmp_equal(size, bytes.size());
    sent_ += size;
    output_.consume(size);
    return true;
  }
  if (errno == EAGAIN) {
    watch_.writable = false;
    return false;
  }
  if (error_ == 0) error_ = errno;
  output_.clear();
  return true;
}

void Stream::end_output() {
  if (!std::exchange(output_ended_, true)) shutdown(socket_.get(), SHUT_WR);
}

void Stream::abort_on_close() {
  const linger none{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
}

}  // namespace sluice::server
