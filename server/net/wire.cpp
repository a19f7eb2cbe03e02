#include "net/wire.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <utility>

namespace sluice::server {
namespace {

/// `recv` or `send` without glibc's cancellation point, which costs two atomic operations a call.
ssize_t transfer(long call, const Descriptor& socket, const char* data, std::size_t size,
                 long flags) {
  return syscall(call, long{socket.get()}, data, size, flags, nullptr, nullptr);
}

/// For a call that failed, and that could be made while `is_ready`.
std::optional<std::size_t> wait_or_fail(Wire& wire, bool& is_ready) {
  is_ready = errno != EAGAIN;
  if (!is_ready) return std::nullopt;
  wire.fail(errno);
  return 0;
}

}  // namespace

std::optional<std::size_t> Wire::read(std::span<char> room) {
  if (!watch.readable) return std::nullopt;
  const ssize_t size = transfer(SYS_recvfrom, socket, room.data(), room.size(), 0);
  if (size < 0) return wait_or_fail(*this, watch.readable);
  // A short read has emptied the socket of all but an end, which brings no second event.
  watch.readable = std::cmp_equal(size, room.size()) || watch.peer_closed;
  return size;
}

std::optional<std::size_t> Wire::write(std::string_view bytes) {
  if (!watch.writable) return std::nullopt;
  const ssize_t size = transfer(SYS_sendto, socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0) return wait_or_fail(*this, watch.writable);
  watch.writable = std::cmp_equal(size, bytes.size());
  return size;
}

std::optional<std::size_t> Wire::read_into(const Descriptor& pipe, std::size_t most) {
  if (!watch.readable) return std::nullopt;
  // A short one proves nothing, since the pipe may have been what was full.
  const ssize_t size = splice(socket.get(), nullptr, pipe.get(), nullptr, most, SPLICE_F_NONBLOCK);
  return size < 0 ? wait_or_fail(*this, watch.readable) : size;
}

std::optional<std::size_t> Wire::write_from(const Descriptor& pipe, std::size_t most) {
  const ssize_t size = splice(pipe.get(), nullptr, socket.get(), nullptr, most, SPLICE_F_NONBLOCK);
  return size < 0 ? wait_or_fail(*this, watch.writable) : size;
}

}  // namespace sluice::server
