#include "resilience/timers.hpp"

#include <mutex>
#include <thread>
#include <utility>

#include "kernel/reading.hpp"
#include "thread/signal.hpp"

namespace sluice::detail {

std::shared_ptr<Scheduler> scheduler_for(std::shared_ptr<const Clock> clock) {
  if (clock) return std::make_shared<Scheduler>(std::move(clock));
  static std::mutex mutex;
  static std::weak_ptr<Scheduler> shared;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Scheduler> scheduler = shared.lock();
  if (!scheduler) shared = scheduler = std::make_shared<Scheduler>(nullptr);
  return scheduler;
}

void sleep_until(Micros time, const Clock* clock, Scheduler& scheduler) {
  const Micros wait = time - scheduler.now();
  if (wait <= 0) return;
  if (clock == nullptr) return std::this_thread::sleep_for(as_duration(wait));
  Signal due;
  scheduler.at(time, [&due] { due.raise(); });
  due.wait();
}

}  // namespace sluice::detail
