#include "thread/chore.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>
#include <set>
#include <thread>
#include <utility>

#include "thread/background.hpp"
#include "thread/host.hpp"

namespace sluice::detail {

class Chore::Janitor {
 public:
  /// The running janitor, or a new one. It stops with the last chore.
  static std::shared_ptr<Janitor> hire() {
    static std::mutex mutex;
    static std::weak_ptr<Janitor> running;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Janitor> janitor = running.lock();
    if (!janitor) running = janitor = std::make_shared<Janitor>();
    return janitor;
  }

  Janitor() : thread_(start_background_thread("sluice-janitor", [this] { run(); })) {}
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;

  ~Janitor() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  void add(Chore* chore) {
    const std::lock_guard lock(mutex_);
    chores_.insert(chore);
    added_ = true;
    changed_.notify_all();
  }

  void remove(Chore* chore) {
    std::unique_lock lock(mutex_);
    chores_.erase(chore);
    changed_.wait(lock, [&] { return current_ != chore; });
  }

 private:
  using Time = std::chrono::steady_clock;

  void run() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      const Time::time_point now = Time::now();
      Time::time_point wake_at = now + std::chrono::hours(1);
      for (auto next = chores_.begin(); next != chores_.end();) {
        Chore* chore = *next;
        if (chore->due_ <= now) perform(*chore, lock);
        wake_at = std::min(wake_at, chore->due_);
        next = chores_.upper_bound(chore);
      }
      if (std::exchange(added_, false) || stopping_) continue;
      changed_.wait_until(lock, wake_at);
    }
  }

  void perform(Chore& chore, std::unique_lock<std::mutex>& lock) {
    current_ = &chore;
    lock.unlock();
    const Time::time_point start = Time::now();
    try {
      (*chore.work_)();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next run retries.
    }
    chore.due_ = start + std::clamp<Duration>((Time::now() - start) * 50, chore.period_,
                                              chore.longest_period_);
    lock.lock();
    current_ = nullptr;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<Chore*> chores_;
  Chore* current_ = nullptr;
  bool added_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

Chore::Chore(Duration period, Duration longest_period, std::function<void()> work)
    : period_(period),
      longest_period_(longest_period),
      work_(std::make_shared<std::function<void()>>(std::move(work))),
      due_(std::chrono::steady_clock::now() + period),
      janitor_(Host::current != nullptr ? nullptr : Janitor::hire()) {
  janitor_ ? janitor_->add(this) : Host::current->repeat(period, longest_period, work_);
}

Chore::~Chore() {
  if (janitor_) janitor_->remove(this);
}

}  // namespace sluice::detail
