#pragma once

#include <sys/timerfd.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

#include "net/event_loop.hpp"

namespace sluice::server {

/// Calls a function on a loop at an interval of less than a second.
class Ticker final : private Task {
 public:
  Ticker(EventLoop& loop, std::chrono::nanoseconds interval, std::function<void()> tick)
      : timer_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "timerfd")),
        watch_(loop, timer_, *this),
        tick_(std::move(tick)) {
    const timespec period{.tv_sec = 0, .tv_nsec = interval.count()};
    const itimerspec schedule{.it_interval = period, .it_value = period};
    checked(timerfd_settime(timer_.get(), 0, &schedule, nullptr), "timerfd_settime");
  }

 private:
  void run() override {
    std::uint64_t expirations = 0;
    if (read(timer_.get(), &expirations, sizeof expirations) > 0) tick_();
  }

  Descriptor timer_;
  Watch watch_;
  std::function<void()> tick_;
};

}  // namespace sluice::server
