#pragma once

#include <memory>
#include <string>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Windows that begin at midnight in a time zone, or for a week on Monday. Thread-safe.
class Calendar {
 public:
  /// Throws `ConfigError` with an empty `where`.
  Calendar(const std::string& zone, Duration per);
  ~Calendar();

  /// The end of the window that holds `wall`. Both count from the Unix epoch.
  [[nodiscard]] Micros closes_after(Micros wall) const;

 private:
  struct Zone;
  std::unique_ptr<Zone> zone_;
  std::int64_t seconds_;
};

/// The time since the Unix epoch by `clock`, or if that is null by the system's.
[[nodiscard]] Micros wall_time(const Clock* clock);

}  // namespace sluice::detail
