#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/engine.hpp>

namespace sluice::server {

/// Logs a subject's first failure at once, and then at most one line in ten seconds, which counts
/// those left out. Thread-safe.
class FailureLog {
 public:
  explicit FailureLog(LogSink sink) : sink_(std::move(sink)) {}

  /// `subject` is one of a fixed few, such as an upstream. Neither text may come from a client.
  void report(Duration now, std::string_view subject, std::string_view cause);
  /// Logs what was left out, for each subject whose quiet spell is over.
  void catch_up(Duration now);

 private:
  struct Subject {
    Duration quiet_until{};
    std::uint64_t unlogged = 0;
    std::string last_cause;
  };
  void log_if_due(Duration now, std::string_view name, Subject& subject);

  LogSink sink_;
  std::mutex mutex_;
  std::map<std::string, Subject, std::less<>> subjects_;
};

}  // namespace sluice::server
