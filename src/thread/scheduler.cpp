#include "thread/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <limits>
#include <map>
#include <mutex>
#include <thread>

#include "thread/background.hpp"
#include "thread/host.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

struct Scheduler::State {
  static constexpr Micros never = std::numeric_limits<Micros>::max();

  explicit State(std::shared_ptr<const Clock> clock)
      : polls(clock != nullptr), time(std::move(clock)) {}

  void run() {
    std::unique_lock lock(mutex);
    while (!stopping) {
      const Micros now = time.now();
      const Micros next = agenda.empty() ? never : agenda.begin()->first.first;
      if (next <= now) {
        auto due = agenda.extract(agenda.begin());
        lock.unlock();
        due.mapped()();
        due = {};
        lock.lock();
        continue;
      }
      // With nothing to do it still dozes a while, so that a stream of short-lived timers, set far
      // ahead and cancelled, wakes it for none of them.
      constexpr Micros doze = 1'000'000;
      constexpr Micros poll = 1'000;
      const Micros sleep = std::min(next - now, polls && next != never ? poll : doze);
      wakes_at = polls && next == never ? never : now + sleep;
      changed.wait_for(lock, std::chrono::microseconds(sleep));
      wakes_at = 0;
    }
  }

  void run_one(Ticket ticket) {
    std::unique_lock lock(mutex);
    const auto due = agenda.extract(ticket);
    lock.unlock();
    if (due) due.mapped()();
  }

  Host* const host = Host::current;
  const bool polls;
  const SteadyTime time;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<Ticket, std::function<void()>> agenda;
  std::uint64_t tickets = 0;
  /// Zero while it is awake.
  Micros wakes_at = 0;
  bool stopping = false;
  std::thread thread;
};

Scheduler::Scheduler(std::shared_ptr<const Clock> clock)
    : state_(std::make_shared<State>(std::move(clock))) {}

Scheduler::~Scheduler() {
  std::unique_lock lock(state_->mutex);
  state_->stopping = true;
  std::thread thread = std::move(state_->thread);
  lock.unlock();
  if (!thread.joinable()) return;
  state_->changed.notify_one();
  thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

Micros Scheduler::now() const { return state_->time.now(); }

Scheduler::Ticket Scheduler::at(Micros time, std::function<void()> work) {
  const std::lock_guard lock(state_->mutex);
  const Ticket ticket{time, ++state_->tickets};
  state_->agenda.emplace_hint(state_->agenda.end(), ticket, std::move(work));
  if (state_->host != nullptr) {
    state_->host->call_at(time, [weak = std::weak_ptr(state_), ticket] {
      if (const auto state = weak.lock()) state->run_one(ticket);
    });
  } else if (!state_->thread.joinable()) {
    state_->thread = start_background_thread("sluice-timers", [state = state_] { state->run(); });
  }
  if (time < state_->wakes_at) state_->changed.notify_one();
  return ticket;
}

bool Scheduler::cancel(Ticket ticket) {
  std::unique_lock lock(state_->mutex);
  const auto cancelled = state_->agenda.extract(ticket);
  // The work is destroyed unlocked, as it may own anything.
  lock.unlock();
  return !cancelled.empty();
}

}  // namespace sluice::detail
