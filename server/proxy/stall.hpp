#pragma once

#include <cstdint>
#include <optional>

#include <sluice/clock.hpp>

namespace sluice::server {

/// Measures how long something has been awaited without progress. Only the periodic sweep feeds
/// it, so requests neither read a clock nor set a timer, and timeouts are late but never early.
class Stall {
 public:
  /// `progress` never falls, and counts once it has risen by `step`. Zero unless `waiting`.
  Duration measure(Duration now, bool waiting, std::uint64_t progress = 0, std::uint64_t step = 1) {
    if (!waiting || !since_ || progress - mark_ >= step) {
      since_ = waiting ? std::optional(now) : std::nullopt;
      mark_ = progress;
    }
    return now - since_.value_or(now);
  }

 private:
  std::optional<Duration> since_;
  std::uint64_t mark_ = 0;
};

}  // namespace sluice::server
