#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include <fmt/format.h>

#include "replay/replay.hpp"
#include "replay/wording.hpp"

namespace sluice::cli {

/// One line on standard error, which must be a terminal. It is erased at the end of its scope.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (drawn_at_ != Clock::time_point()) std::fputs("\r\x1b[K", stderr);
  }

  void show(const replay::Progress& progress) {
    constexpr std::uint64_t width = 30;
    const Clock::time_point now = Clock::now();
    if (now - drawn_at_ < std::chrono::milliseconds(100)) return;
    drawn_at_ = now;
    std::string bar;
    if (const std::uint64_t total = progress.total_bytes.value_or(0); total > 0) {
      // A log may grow while it is read.
      const std::uint64_t done = std::min(progress.bytes, total);
      bar = fmt::format("[{:<{}}] {:3}%  ", std::string(done * width / total, '#'), width,
                        done * 100 / total);
    }
    fmt::print(stderr, "\r{}{}\x1b[K", bar, replay::counted(progress.requests, "request"));
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point drawn_at_;
};

}  // namespace sluice::cli
