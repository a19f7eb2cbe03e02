#include "proxy/failure_log.hpp"

#include <fmt/core.h>

namespace sluice::server {

void FailureLog::report(Duration now, std::string_view subject, std::string_view cause) {
  const std::scoped_lock lock(mutex_);
  Subject& entry = subjects_[std::string(subject)];
  ++entry.unlogged;
  entry.last_cause = cause;
  log_if_due(now, subject, entry);
}

void FailureLog::catch_up(Duration now) {
  const std::scoped_lock lock(mutex_);
  for (auto& [name, subject] : subjects_) log_if_due(now, name, subject);
}

void FailureLog::log_if_due(Duration now, std::string_view name, Subject& subject) {
  if (subject.unlogged == 0 || now < subject.quiet_until) return;
  std::string line = fmt::format("{}: {}", name, subject.last_cause);
  if (subject.unlogged > 1) line += fmt::format(" (the last of {} failures)", subject.unlogged);
  sink_(LogLevel::warning, line);
  subject.unlogged = 0;
  subject.quiet_until = now + std::chrono::seconds(10);
}

}  // namespace sluice::server
