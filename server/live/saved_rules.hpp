#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include <sluice/rule_text.hpp>

#include "live/file_watch.hpp"

namespace sluice::server {

/// The rule file on disk and the files that it names. It tells a finished save from one under way.
/// Each way of reading throws `ConfigError`.
class SavedRules {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit SavedRules(std::filesystem::path file);

  [[nodiscard]] bool sees_writers() const { return watch_.sees_writers(); }

  /// As it is now. It may be a pipe.
  [[nodiscard]] RuleText read_at_start();
  /// Nothing while a writer is at work, in which case `read_if_saved` will give it later.
  [[nodiscard]] std::optional<RuleText> read_on_request(Time now);
  /// Nothing unless a change has come to rest. Call it every so often.
  [[nodiscard]] std::optional<RuleText> read_if_saved(Time now);
  /// Notes that what was last read, which is these bytes, is in force.
  void accept(std::string bytes);
  /// Notes that an edit wrote these bytes, so that they need no reload.
  void accept_own_write(std::string bytes);

 private:
  /// Whether anything has changed since the last look.
  bool look(Time now);
  [[nodiscard]] std::string read_again();
  void follow_files_of(const std::string& bytes);
  [[nodiscard]] std::optional<RuleText> parse_unless_changed(std::string bytes, Time now);

  const std::filesystem::path file_;
  FileWatch watch_;
  std::string accepted_;
  /// Whether `accepted_` would give the rules in force, with no failure since.
  bool is_current_ = false;
  Time changed_at_{};
  /// When to read next; unset if nothing has changed.
  std::optional<Time> due_;
};

}  // namespace sluice::server
