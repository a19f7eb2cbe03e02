#pragma once

#include <fcntl.h>

#include <array>
#include <cstdlib>
#include <span>
#include <utility>

#include "net/descriptor.hpp"

namespace sluice::server {

/// What `splice` needs between two sockets.
struct Pipe {
  static constexpr std::size_t capacity = 256 * 1024;

  Pipe() {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "pipe");
    out = Descriptor(ends[0]);
    in = Descriptor(ends[1]);
    // Past the user's quota it stays smaller, which is only slower.
    fcntl(in.get(), F_SETPIPE_SZ, capacity);
  }

  /// `room` has the size of what the pipe holds.
  void empty_into(std::span<char> room) const {
    // It cannot fail; if it did, what was left would go to another caller.
    if (std::cmp_not_equal(read(out.get(), room.data(), room.size()), room.size())) std::abort();
  }

  Descriptor in;
  Descriptor out;
};

}  // namespace sluice::server
