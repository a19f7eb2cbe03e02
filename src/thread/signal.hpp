#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace sluice::detail {

/// Wakes one waiter, once. The waiter may destroy it as soon as `wait` returns, which a condition
/// variable allows only if it is notified under its lock, at the price of a second wake-up.
class Signal {
 public:
  void wait() {
    int state = idle;
    if (!state_.compare_exchange_strong(state, waiting)) return;
    while (state_ != raised) syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, waiting, nullptr);
  }

  void raise() {
    std::atomic<int>* address = &state_;
    if (address->exchange(raised) == waiting) syscall(SYS_futex, address, FUTEX_WAKE_PRIVATE, 1);
  }

 private:
  static constexpr int idle = 0;
  static constexpr int waiting = 1;
  static constexpr int raised = 2;

  std::atomic<int> state_ = idle;
};

}  // namespace sluice::detail
