#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sluice::server::admin {

/// Threads on which work may block. Thread-safe. When it is destroyed, what runs is waited for and
/// what waits is dropped.
class WorkQueue {
 public:
  static constexpr std::size_t max_waiting = 32;

  explicit WorkQueue(std::size_t threads);

  /// False if too much waits already. `work` must not throw.
  [[nodiscard]] bool offer(std::function<void()> work);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any offered_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace sluice::server::admin
