#pragma once

#include <optional>
#include <string_view>

#include <sluice/clock.hpp>

namespace sluice::replay {

struct Timestamp {
  /// Since the Unix epoch, to the microsecond.
  Duration time{};
  bool in_whole_seconds = false;
};

/// From "17/May/2015:10:05:03 +0000", "2015-05-17T10:05:03.120Z" or a Unix time. One without a zone
/// is in UTC. Nothing for any other text, or outside the years 1970 to 2199.
[[nodiscard]] std::optional<Timestamp> parse_timestamp(std::string_view text);

/// From seconds, milliseconds, microseconds or nanoseconds, as the number's size shows.
[[nodiscard]] std::optional<Timestamp> from_unix_time(double number);

}  // namespace sluice::replay
