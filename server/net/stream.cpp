#include "net/stream.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace sluice::server {
namespace {

constexpr std::size_t smallest_read = 4096;
/// What was read is copied to another block, which may already hold a head or some backlog.
constexpr std::size_t largest_read = Buffer::block_size / 4 * 3;

}  // namespace

Stream::Stream(EventLoop& loop, Descriptor socket, Task& task, std::unique_ptr<TlsSession> tls)
    : loop_(loop), wire_(loop, std::move(socket), task), tls_(std::move(tls)) {
  if (tls_) tls_->run_over(wire_);
}

Stream::~Stream() {
  if (tls_ && !output_ended_ && output_.empty()) tls_->close();
}

bool Stream::receive() {
  std::span<char> room = input_.spare(smallest_read);
  room = room.first(std::min(room.size(), largest_read));
  const std::optional<std::size_t> size = tls_ ? tls_->read(room) : wire_.read(room);
  input_.commit(size.value_or(0));
  received_ += size.value_or(0);
  ended_ = size == 0;
  return size.has_value();
}

std::optional<std::size_t> Stream::splice_to(Stream& to, std::uint64_t most) {
  const Pipe& pipe = loop_.pipe();
  // Taken first, since nothing may throw while the pipe holds one connection's bytes.
  const std::span<char> room = to.output_.spare(Pipe::capacity);
  const std::optional<std::size_t> size =
      wire_.read_into(pipe.in, std::min<std::uint64_t>(most, room.size()));
  ended_ = size == 0;
  const std::size_t read = size.value_or(0);
  const std::size_t sent = read > 0 ? to.wire_.write_from(pipe.out, read).value_or(0) : 0;
  received_ += read;
  to.sent_ += sent;
  if (sent < read) pipe.empty_into(room.first(read - sent));
  to.output_.commit(read - sent);
  return size;
}

void Stream::run() {
  has_written_ = can_write() && transmit(due_size_);
  if (has_written_) loop_.schedule(*wire_.watch.task);
}

bool Stream::transmit(std::size_t most) {
  const std::string_view bytes = output_.view().substr(0, most);
  const std::optional<std::size_t> size = tls_ ? tls_->write(bytes) : wire_.write(bytes);
  if (!size) return false;
  sent_ += *size;
  output_.consume(*size == 0 ? output_.size() : *size);
  return true;
}

bool Stream::end_output() {
  if (output_ended_) return true;
  if (tls_ && !tls_->close()) return false;
  shutdown(wire_.socket.get(), SHUT_WR);
  output_ended_ = true;
  return true;
}

void Stream::abort_on_close() {
  const linger none{.l_onoff = 1, .l_linger = 0};
  setsockopt(wire_.socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
  output_ended_ = true;
}

std::string Stream::failure() const {
  if (tls_ && !tls_->failure().empty()) return "TLS failed: " + std::string(tls_->failure());
  return std::generic_category().message(wire_.error);
}

}  // namespace sluice::server
