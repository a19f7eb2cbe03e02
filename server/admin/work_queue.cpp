#include "admin/work_queue.hpp"

#include <utility>

namespace sluice::server::admin {

WorkQueue::WorkQueue(std::size_t threads) {
  while (threads_.size() < threads)
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

bool WorkQueue::offer(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= max_waiting) return false;
  waiting_.push_back(std::move(work));
  offered_.notify_one();
  return true;
}

void WorkQueue::serve(const std::stop_token& stop) {
  while (true) {
    std::unique_lock lock(mutex_);
    offered_.wait(lock, stop, [this] { return !waiting_.empty(); });
    if (stop.stop_requested()) return;
    const std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    work();
  }
}

}  // namespace sluice::server::admin
