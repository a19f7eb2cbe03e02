#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/log.hpp>
#include <sluice/rules.hpp>

#include "metrics/counters.hpp"
#include "metrics/log_line.hpp"

namespace sluice::detail {

/// Takes decisions for the log without waiting, and masks and writes them on a thread of its own.
/// What comes too fast, or finds the queue full or the file failing, is dropped. Thread-safe.
class LogWriter {
 public:
  static constexpr std::size_t max_queued_bytes = std::size_t{8} << 20;

  /// Counts its lines in an engine's `counters`. `clock` and `log` may be null.
  LogWriter(Counters& counters, std::shared_ptr<const Clock> clock, LogSink log);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  /// Writes what is queued.
  ~LogWriter();

  /// Later decisions go to the log of these valid rules, newly opened, or nowhere if they have
  /// none. Throws `ConfigError` and changes nothing if it cannot be opened.
  void open(const Rules& rules);

  [[nodiscard]] bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  /// Whether to `add` the decision that gave this answer. It then counts against the rate.
  [[nodiscard]] bool takes(const Permit& permit);
  void add(LoggedDecision decision);

 private:
  /// An open log, under one load's settings.
  struct Target;
  struct Batch {
    std::shared_ptr<Target> target;
    std::vector<LoggedDecision> decisions;
  };

  void run();
  void write(const Batch& batch);
  void write_dropped(Target& target);

  Counters& counters_;
  const std::shared_ptr<const Clock> clock_;
  const LogSink log_;
  /// For a log without a `secret`.
  const std::string own_secret_;
  std::atomic<bool> is_on_ = false;
  /// How many dropped lines the log has told of. The thread's own.
  std::uint64_t dropped_told_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Target> target_;
  std::vector<Batch> queue_;
  std::size_t queued_bytes_ = 0;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace sluice::detail
