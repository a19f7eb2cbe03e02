#include "store/redis/redis_store.hpp"

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "key/random_id.hpp"
#include "store/redis/dispatcher.hpp"
#include "thread/background.hpp"

namespace sluice::detail::redis {

/// The loop and its inbox, which the thread keeps alive.
class RedisStore::Worker {
 public:
  Worker(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock)
      : settings(options),
        dispatcher(loop, settings, std::move(log), std::move(clock),
                   [this](std::size_t jobs) { release(jobs); }) {}

  /// Any thread. False if too many groups are waiting already.
  bool accept(Group& group, std::function<void()>& done) {
    constexpr std::size_t max_waiting = 100'000;
    if (holds_.load(std::memory_order_relaxed) > max_waiting) return false;
    ++holds_;
    auto job = std::make_unique<Job>(group, std::move(done));
    std::unique_lock lock(mutex_);
    inbox_.push_back(std::move(job));
    if (inbox_.size() > 1) return true;
    lock.unlock();
    loop.post([this] { take_inbox(); });
    return true;
  }

  /// Stops the loop once the store and every job have let go.
  void release(std::size_t holds) {
    if ((holds_ -= holds) == 0) loop.stop();
  }

  const Settings settings;
  EventLoop loop;
  Dispatcher dispatcher;

 private:
  void take_inbox() {
    {
      const std::lock_guard lock(mutex_);
      taken_.swap(inbox_);
    }
    dispatcher.start(taken_);
  }

  std::atomic<std::size_t> holds_ = 1;
  std::mutex mutex_;
  Dispatcher::Jobs inbox_;
  Dispatcher::Jobs taken_;
};

RedisStore::RedisStore(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock)
    : grace_(clock ? std::chrono::hours(1) : Duration::zero()),
      node_(random_id().substr(1)),
      worker_(std::make_shared<Worker>(options, std::move(log), std::move(clock))),
      thread_(start_background_thread("sluice-redis", [worker = worker_] { worker->loop.run(); })) {
}

RedisStore::~RedisStore() {
  worker_->release(1);
  worker_->loop.runs_on_this_thread() ? thread_.detach() : thread_.join();
}

std::shared_ptr<const Meter> RedisStore::meter(MeterSpec spec) {
  return std::make_shared<RedisMeter>(std::move(spec), worker_->settings.prefix, grace_);
}

std::shared_ptr<const ClaimSpace> RedisStore::space(ClaimSpec spec) {
  return std::make_shared<RedisSpace>(std::move(spec), worker_->settings.prefix, node_);
}

bool RedisStore::try_execute(Group& group) {
  group.status = GroupStatus::not_sent;
  return worker_->dispatcher.is_down();
}

void RedisStore::watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) {
  KeyText text;
  const std::uint16_t slot = static_cast<const RedisSpace&>(space).append_key(text, key);
  worker_->loop.post(
      [worker = worker_.get(), channel = channel_of({text.data(), text.size()}), slot,
       wake = std::move(wake)] { worker->dispatcher.subscriptions().watch(channel, slot, wake); });
}

void RedisStore::submit(Group& group, std::function<void()> done) {
  if (worker_->accept(group, done)) return;
  group.status = GroupStatus::overloaded;
  done();
}

}  // namespace sluice::detail::redis
