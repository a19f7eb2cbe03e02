#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include <sluice/decision_log.hpp>
#include <sluice/log.hpp>

namespace sluice::detail {

/// The file or pipe of a decision log. `retire` is thread-safe; `write` is for one thread.
class LogFile {
 public:
  /// Throws `ConfigError`. `log` is told once of each way in which writing fails.
  LogFile(const DecisionLog& settings, LogSink log);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  /// Appends whole lines, and returns how many it could. Waits for a full pipe until it is retired.
  std::size_t write(std::string_view lines);
  /// Gives a pipe's reader one more second.
  void retire();

 private:
  using Time = std::chrono::steady_clock::time_point;

  /// Returns how many bytes it wrote: zero if it can write none.
  std::size_t write_some(std::string_view bytes);
  [[nodiscard]] bool has_room();
  [[nodiscard]] bool wait_for_reader() const;
  void complain(const std::string& cause);

  std::string name_;
  std::size_t max_size_;
  LogSink log_;
  int descriptor_;
  std::atomic<Time> deadline_ = Time::max();
  /// Whether the last line was cut short.
  bool is_torn_ = false;
  std::string last_complaint_;
};

}  // namespace sluice::detail
