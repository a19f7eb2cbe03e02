#include "store/memory/janitor.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <new>
#include <set>
#include <thread>
#include <utility>

#include "thread/background.hpp"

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
  }

  void remove(Chore* chore) {
    std::unique_lock lock(mutex_);
    chores_.erase(chore);
    changed_.wait(lock, [&] { return current_ != chore; });
  }

 private:
  using Time = std::chrono::steady_clock;

  void run() {
    constexpr Time::duration least_rest = std::chrono::seconds(1);
    std::unique_lock lock(mutex_);
    for (auto rest = least_rest; !changed_.wait_for(lock, rest, [&] { return stopping_; });) {
      const auto start = Time::now();
      for (auto next = chores_.begin(); next != chores_.end();) {
        Chore* chore = current_ = *next;
        lock.unlock();
        try {
          chore->work_();
        } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next round retries.
        }
        lock.lock();
        current_ = nullptr;
        changed_.notify_all();
        next = chores_.upper_bound(chore);
      }
      rest = std::clamp((Time::now() - start) * 50, least_rest, 30 * least_rest);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<Chore*> chores_;
  Chore* current_ = nullptr;
  bool stopping_ = false;
  std::thread thread_;
};

Chore::Chore(std::function<void()> work) : work_(std::move(work)), janitor_(Janitor::hire()) {
  janitor_->add(this);
}

Chore::~Chore() { janitor_->remove(this); }

}  // namespace sluice::detail
