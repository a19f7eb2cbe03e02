#pragma once

#include <optional>
#include <string>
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
[[nodiscard]] std::optional<Timestamp> parse_timestamp(std::string_view whole);

/// From seconds, milliseconds, microseconds or nanoseconds, as the number's size shows.
[[nodiscard]] std::optional<Timestamp> from_unix_time(double number);

/// As `parse_timestamp`, but quick for the text of the call before, as most lines have.
class TimestampReader {
 public:
  const std::optional<Timestamp>& read(std::string_view text) {
    if (text != last_text_) last_ = parse_timestamp(last_text_ = text);
    return last_;
  }

 private:
  std::string last_text_;
  std::optional<Timestamp> last_;
};

}  // namespace sluice::replay
