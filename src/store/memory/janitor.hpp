#pragma once

#include <functional>
#include <memory>

namespace sluice::detail {

/// Runs a chore about once a second for as long as this object lives. One thread serves every
/// chore of the process, and rests longer rather than use more than a fiftieth of a core.
class Chore {
 public:
  explicit Chore(std::function<void()> work);
  Chore(const Chore&) = delete;
  Chore& operator=(const Chore&) = delete;
  /// Waits for a run in progress.
  ~Chore();

 private:
  class Janitor;

  std::function<void()> work_;
  std::shared_ptr<Janitor> janitor_;
};

}  // namespace sluice::detail
