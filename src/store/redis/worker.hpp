#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "store/redis/dispatcher.hpp"
#include "store/redis/notices.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

/// The loop that talks to Redis, and the way into it from any thread.
///
/// Handing a job to another thread and back costs about half a round trip. So after a blocking
/// caller has come alone, the loop's thread steps aside for a moment, and the next such caller runs
/// the loop itself. Any other work brings the thread back, and only it runs others' callbacks.
class Worker {
 public:
  Worker(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] bool is_down() const { return dispatcher_.is_down(); }
  [[nodiscard]] bool is_healthy() const { return dispatcher_.is_healthy(); }

  /// False, leaving `done` as it was, if too many groups are waiting already.
  bool accept(Group& group, std::function<void()>& done);
  void flush();
  void watch(std::string channel, std::uint16_t slot, std::function<void()> wake);
  void list(Group& group, std::function<void()> done);
  void listen(std::function<void(std::string_view)> hear);

  /// For the loop's thread. Returns after `close`, once every job has finished.
  void run();
  void close();

 private:
  enum class Driver { thread, nobody, caller };

  [[nodiscard]] bool is_idle() const { return jobs_ == 0; }
  void drive(std::unique_ptr<Job> job);
  /// Under the lock.
  void recall_thread();
  /// Releases the lock.
  void announce_inbox(std::unique_lock<std::mutex>& lock);
  void finished(std::size_t count);
  void step_aside();
  void take_inbox();

  const Settings settings_;
  EventLoop loop_;
  Dispatcher dispatcher_;
  Notices notices_{loop_, settings_, dispatcher_.topology()};
  std::atomic<std::size_t> jobs_ = 0;
  std::atomic<bool> closed_ = false;
  /// Whether the last job was a blocking caller's, and the only one.
  std::atomic<bool> came_alone_ = false;
  /// Whether a caller that runs the loop must hand it back.
  std::atomic<bool> recalled_ = false;

  std::mutex mutex_;
  std::condition_variable resumed_;
  Driver driver_ = Driver::thread;
  bool was_driven_ = false;
  /// While releases are listened for, the loop must not stand still.
  std::size_t watches_ = 0;
  Dispatcher::Jobs inbox_;
  bool is_announced_ = false;
  /// Belongs to whoever runs the loop.
  Dispatcher::Jobs taken_;
};

}  // namespace sluice::detail::redis
