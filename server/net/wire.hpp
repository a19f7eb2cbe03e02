#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "net/event_loop.hpp"

namespace sluice::server {

/// A socket, and what is known of its readiness. It makes a system call only when the loop has seen
/// that one can succeed.
struct Wire {
  Wire(EventLoop& loop, Descriptor connected, Task& task)
      : socket(std::move(connected)), watch(loop, socket, task) {}

  // Each gives the bytes that it moved, zero at the end or on an error, or nothing if it must wait.
  std::optional<std::size_t> read(std::span<char> room);
  std::optional<std::size_t> write(std::string_view bytes);
  /// As `read` and `write`, but to and from a pipe.
  std::optional<std::size_t> read_into(const Descriptor& pipe, std::size_t most);
  std::optional<std::size_t> write_from(const Descriptor& pipe, std::size_t most);

  void fail(int number) {
    if (error == 0) error = number;
  }

  Descriptor socket;
  Watch watch;
  /// The first `errno` that was met.
  int error = 0;
};

}  // namespace sluice::server
