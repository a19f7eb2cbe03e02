#include "store/redis/worker.hpp"

#include <chrono>
#include <utility>

#include "store/redis/lock_search.hpp"

namespace sluice::detail::redis {
namespace {

constexpr std::size_t max_jobs = 100'000;
/// The loop stands still for at most twice this.
constexpr std::chrono::milliseconds aside_time{5};

}  // namespace

Worker::Worker(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock)
    : settings_(options),
      dispatcher_(loop_, settings_, std::move(log), std::move(clock),
                  [this](std::size_t count) { finished(count); }) {}

bool Worker::accept(Group& group, std::function<void()>& done) {
  if (jobs_.load(std::memory_order_relaxed) >= max_jobs) return false;
  auto job = std::make_unique<Job>(group, std::move(done));
  std::unique_lock lock(mutex_);
  // The caller's last job may still be counted, as its callback woke the caller.
  came_alone_ = jobs_++ <= 1 && group.is_awaited && watches_ == 0;
  if (driver_ == Driver::nobody && came_alone_) {
    driver_ = Driver::caller;
    lock.unlock();
    drive(std::move(job));
    return true;
  }
  recall_thread();
  inbox_.push_back(std::move(job));
  // It would only wait for the call in flight, so it need not wake the loop before that does.
  const bool can_wait = jobs_ > inbox_.size() && inbox_.size() < Dispatcher::min_extra_round_jobs &&
                        dispatcher_.has_one_server();
  if (!group.is_corked && !can_wait) announce_inbox(lock);
  return true;
}

void Worker::finished(std::size_t count) {
  jobs_ -= count;
  flush();
}

void Worker::flush() {
  std::unique_lock lock(mutex_);
  if (!inbox_.empty()) announce_inbox(lock);
}

void Worker::announce_inbox(std::unique_lock<std::mutex>& lock) {
  const bool is_news = !std::exchange(is_announced_, true);
  lock.unlock();
  if (is_news) loop_.post([this] { take_inbox(); });
}

void Worker::watch(std::string channel, std::uint16_t slot, std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake ? ++watches_ : --watches_;
  came_alone_ = false;
  recall_thread();
  loop_.post([this, channel = std::move(channel), slot, wake = std::move(wake)] {
    dispatcher_.subscriptions().watch(channel, slot, wake);
  });
}

void Worker::list(Group& group, std::function<void()> done) {
  loop_.post([this, &group, done = std::move(done)] {
    search_locks(loop_, dispatcher_.topology(), group, done);
  });
}

void Worker::listen(std::function<void(std::string_view)> hear) {
  loop_.post([this, hear = std::move(hear)] { notices_.listen(hear); });
}

void Worker::run() {
  while (!(closed_ && is_idle())) {
    loop_.run_until([this] { return is_idle() && (closed_ || came_alone_); });
    step_aside();
  }
}

void Worker::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  recall_thread();
  loop_.post([] {});
}

void Worker::drive(std::unique_ptr<Job> job) {
  taken_.push_back(std::move(job));
  dispatcher_.start(taken_);
  loop_.run_until([this] { return is_idle() || recalled_; });
  const std::lock_guard lock(mutex_);
  driver_ = Driver::nobody;
  was_driven_ = true;
  if (recalled_.exchange(false)) recall_thread();
}

void Worker::recall_thread() {
  if (driver_ == Driver::caller) recalled_ = true;
  if (driver_ != Driver::nobody) return;
  driver_ = Driver::thread;
  resumed_.notify_one();
}

void Worker::step_aside() {
  std::unique_lock lock(mutex_);
  if (!is_idle() || closed_ || !came_alone_) return;
  driver_ = Driver::nobody;
  while (!resumed_.wait_for(lock, aside_time, [this] { return driver_ == Driver::thread; })) {
    if (driver_ == Driver::nobody && !std::exchange(was_driven_, false)) driver_ = Driver::thread;
    if (driver_ == Driver::thread) break;
  }
  came_alone_ = false;
}

void Worker::take_inbox() {
  {
    const std::lock_guard lock(mutex_);
    if (driver_ == Driver::caller) return loop_.post([this] { take_inbox(); });
    is_announced_ = false;
    taken_.swap(inbox_);
  }
  dispatcher_.start(taken_);
}

}  // namespace sluice::detail::redis
