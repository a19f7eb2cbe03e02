#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include <sluice/clock.hpp>

namespace sluice::detail {

/// Runs some upkeep again and again for as long as this object lives. One thread serves every chore
/// of the process, and lets one rest up to its longest period rather than use over a fiftieth of a
/// core.
class Chore {
 public:
  Chore(Duration period, Duration longest_period, std::function<void()> work);
  Chore(const Chore&) = delete;
  Chore& operator=(const Chore&) = delete;
  /// Waits for a run in progress.
  ~Chore();

 private:
  class Janitor;

  Duration period_;
  Duration longest_period_;
  std::shared_ptr<const std::function<void()>> work_;
  std::chrono::steady_clock::time_point due_;
  /// Null under a host.
  std::shared_ptr<Janitor> janitor_;
};

}  // namespace sluice::detail
