#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace sluice::replay {

/// Does one job again and again. Unlike a new thread each time, it keeps its core and its caches.
class SideThread {
 public:
  explicit SideThread(std::function<void()> job)
      : job_(std::move(job)), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

  /// The last run must have been waited for.
  void start() {
    const std::lock_guard lock(mutex_);
    is_running_ = true;
    changed_.notify_one();
  }

  /// Throws what the job threw.
  void wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !is_running_; });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void serve(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return is_running_; })) {
      lock.unlock();
      try {
        job_();
      } catch (...) {
        failure_ = std::current_exception();
      }
      lock.lock();
      is_running_ = false;
      changed_.notify_one();
    }
  }

  std::function<void()> job_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_running_ = false;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace sluice::replay
