#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "support/temp_dir.hpp"
#include "support/wait_until.hpp"

namespace sluice::test {

/// A program whose output is captured. It is killed with its descendants at the end of its scope,
/// and dies if the thread that started it does.
class ChildProcess {
 public:
  /// `command[0]` is looked for on PATH; a program that cannot be run exits with 127.
  /// `environment` has "NAME=value" entries to add to this process's. Unless they set
  /// `STATE_DIRECTORY`, the child gets a new one of its own.
  explicit ChildProcess(std::vector<std::string> command,
                        std::vector<std::string> environment = {});
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// The exit status, or 128 plus the signal that ended it. Nothing if it runs on past `limit`.
  std::optional<int> wait(std::chrono::milliseconds limit = patience);

  /// What it has written so far.
  [[nodiscard]] std::string out() const { return read_file(files_.path() / "out"); }
  [[nodiscard]] std::string err() const { return read_file(files_.path() / "err"); }

 private:
  TempDir files_;
  pid_t pid_ = 0;
};

}  // namespace sluice::test
