#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "thread/scheduler.hpp"

namespace sluice::detail {

/// Lets only the first of some endings and a timer happen. Thread-safe.
class Race : public std::enable_shared_from_this<Race> {
 public:
  explicit Race(std::shared_ptr<Scheduler> scheduler) : scheduler_(std::move(scheduler)) {}

  /// True for the first caller alone.
  [[nodiscard]] bool win() {
    std::unique_lock lock(mutex_);
    if (std::exchange(over_, true)) return false;
    const auto timer = timer_;
    lock.unlock();
    if (timer) scheduler_->cancel(*timer);
    return true;
  }

  /// Runs `expired` at `time`, unless it is won by then.
  void expire_at(Micros time, std::function<void()> expired) {
    const std::lock_guard lock(mutex_);
    if (over_) return;
    timer_ = scheduler_->at(time, [self = shared_from_this(), expired = std::move(expired)] {
      if (self->win()) expired();
    });
  }

  [[nodiscard]] bool is_over() {
    const std::lock_guard lock(mutex_);
    return over_;
  }

 private:
  const std::shared_ptr<Scheduler> scheduler_;
  std::mutex mutex_;
  bool over_ = false;
  std::optional<Scheduler::Ticket> timer_;
};

}  // namespace sluice::detail
