#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace sluice::detail {

/// A lock for sections of a few nanoseconds. Unlike a mutex, it unlocks with a plain store.
class SpinLock {
 public:
  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      wait_and_lock();
    }
  }
  [[nodiscard]] bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void wait_and_lock() {
    for (int tries = 0;; ++tries) {
      if (!held_.load(std::memory_order_relaxed) &&
          !held_.exchange(true, std::memory_order_acquire))
        return;
      if (tries < 200) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
      } else if (tries < 220) {
        std::this_thread::yield();
      } else {
        // The holder is not running, and yielding would not help one of lower priority.
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    }
  }

  std::atomic<bool> held_ = false;
};

}  // namespace sluice::detail
