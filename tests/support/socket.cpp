#include "support/socket.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "support/wait_until.hpp"

namespace sluice::test {
namespace {

using Address = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Address numeric_address(const std::string& host, int port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) {
    throw std::invalid_argument("not a numeric address: " + host);
  }
  return {found, freeaddrinfo};
}

int open_socket(const std::string& host) {
  return socket(numeric_address(host, 0)->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

void check(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
}

void bind_to(int descriptor, const std::string& host, int port) {
  const Address address = numeric_address(host, port);
  check(bind(descriptor, address->ai_addr, address->ai_addrlen), "bind");
}

void switch_on(int descriptor, int level, int option) {
  const int on = 1;
  setsockopt(descriptor, level, option, &on, sizeof on);
}

bool await(int descriptor, short event, std::chrono::milliseconds limit) {
  pollfd watched{.fd = descriptor, .events = event, .revents = 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, static_cast<int>(limit.count()))) > 0;
}

}  // namespace

Socket::Socket(Accepted accepted) : descriptor_(accepted.descriptor) {
  check(descriptor_, "socket");
  switch_on(descriptor_, IPPROTO_TCP, TCP_NODELAY);
}

Socket::Socket(int port, const std::string& host, const std::string& from)
    : Socket(Accepted{open_socket(host)}) {
  if (!from.empty()) bind_to(descriptor_, from, 0);
  const Address address = numeric_address(host, port);
  check(connect(descriptor_, address->ai_addr, address->ai_addrlen), "connect");
}

Socket::Socket(Socket&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      unread_(std::move(other.unread_)),
      was_reset_(other.was_reset_) {}

bool Socket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    if (!await(descriptor_, POLLOUT, patience)) throw std::runtime_error("a write stalled");
    const std::size_t sent = send_some(bytes, {});
    if (sent == 0 && errno != EAGAIN) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

std::size_t Socket::send_some(std::string_view bytes, std::chrono::milliseconds limit) const {
  await(descriptor_, POLLOUT, limit);
  const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return sent < 0 ? 0 : sent;
}

bool Socket::fill() {
  if (!await(descriptor_, POLLIN, patience)) throw std::runtime_error("a read stalled");
  std::array<char, 65536> block;
  const ssize_t size = recv(descriptor_, block.data(), block.size(), 0);
  if (size < 0) was_reset_ = true;
  if (size <= 0) return false;
  unread_.append(block.data(), size);
  return true;
}

std::string Socket::read_some(std::size_t most) {
  if (unread_.empty()) fill();
  return read(std::min(most, unread_.size()));
}

std::string Socket::read(std::size_t size) {
  while (unread_.size() < size && fill()) {
  }
  std::string bytes = unread_.substr(0, size);
  unread_.erase(0, size);
  return bytes;
}

std::string Socket::read_until(std::string_view delimiter) {
  do {
    const std::size_t found = unread_.find(delimiter);
    if (found != std::string::npos) return read(found + delimiter.size());
  } while (fill());
  return std::exchange(unread_, {});
}

bool Socket::readable(std::chrono::milliseconds limit) const {
  return !unread_.empty() || await(descriptor_, POLLIN, limit);
}

void Socket::half_close() const { shutdown(descriptor_, SHUT_WR); }
void Socket::shut_down() const { shutdown(descriptor_, SHUT_RDWR); }

void Socket::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

void Socket::reset() {
  const linger abrupt{.l_onoff = 1, .l_linger = 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt);
  close();
}

Listener::Listener(const std::string& host, int port, int backlog)
    : descriptor_(open_socket(host)) {
  switch_on(descriptor_, SOL_SOCKET, SO_REUSEADDR);
  bind_to(descriptor_, host, port);
  check(listen(descriptor_, backlog), "listen");
}

Listener::~Listener() { close(descriptor_); }

int Listener::port() const {
  sockaddr_in6 address{};  // Both families keep the port at one offset.
  socklen_t size = sizeof address;
  check(getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return ntohs(address.sin6_port);
}

std::optional<Socket> Listener::accept() const {
  if (!pending(patience)) return std::nullopt;
  const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
  if (accepted < 0) return std::nullopt;
  return Socket(Socket::Accepted{accepted});
}

bool Listener::pending(std::chrono::milliseconds limit) const {
  return await(descriptor_, POLLIN, limit);
}

void Listener::shut_down() const { shutdown(descriptor_, SHUT_RDWR); }

bool is_free(int port) {
  try {
    const Listener trial("127.0.0.1", port);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

int free_port() {
  // Below 32768, from where the kernel would give it to the next socket that asks for any.
  static std::atomic<int> next = 30'100 + getpid() % 20 * 100;
  int port = next++;
  while (!is_free(port)) port = next++;
  return port;
}

bool is_listening(int port) {
  try {
    const Socket probe(port);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace sluice::test
