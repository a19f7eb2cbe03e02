#include "time/calendar.hpp"

#include <chrono>

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <sluice/error.hpp>

namespace sluice::detail {

using namespace std::chrono_literals;

struct Calendar::Zone {
  cctz::time_zone rules;
};

Calendar::Calendar(const std::string& zone, Duration per)
    : zone_(std::make_unique<Zone>()), seconds_(per / 1s) {
  // "localtime" would differ from node to node, and the others would make cctz open any file.
  if (zone == "localtime" || zone.starts_with('/') || zone.starts_with("file:") ||
      zone.find('.') != std::string::npos || !cctz::load_time_zone(zone, &zone_->rules)) {
    throw ConfigError("", fmt::format("the time zone {} is unknown; write one such as "
                                      "Asia/Shanghai or UTC, and install tzdata",
                                      zone));
  }
  if (per % 1s != 0s || (24h % per != 0s && per != 24h * 7)) {
    throw ConfigError(
        "", "needs a per that divides a day into whole seconds, or 7d; use one such as 1h or 1d");
  }
}

Calendar::~Calendar() = default;

Micros Calendar::closes_after(Micros wall) const {
  const cctz::time_point<cctz::seconds> now(cctz::seconds(wall / 1'000'000));
  const cctz::civil_second local = cctz::convert(now, zone_->rules);
  const cctz::civil_second monday(1969, 12, 29);
  const std::int64_t left = seconds_ - (local - monday) % seconds_;
  auto closes = now + cctz::seconds(left);
  // A short window keeps its length when clocks change. A long one keeps its time of day.
  if (seconds_ > 3600) {
    const auto found = zone_->rules.lookup(local + left);
    closes = found.kind == cctz::time_zone::civil_lookup::SKIPPED ? found.trans
             : found.pre > now                                    ? found.pre
                                                                  : found.post;
  }
  return closes.time_since_epoch() / 1us;
}

Micros wall_time(const Clock* clock) {
  return (clock != nullptr ? clock->wall() : std::chrono::system_clock::now().time_since_epoch()) /
         1us;
}

}  // namespace sluice::detail
