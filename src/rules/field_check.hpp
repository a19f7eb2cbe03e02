#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <sluice/clock.hpp>
#include <sluice/error.hpp>

#include "text/duration.hpp"

// Checks of one field, whose errors name it by its path, such as "policies.sms.limits[0].count".
namespace sluice::detail {

/// Runs `check`, and puts `field` before the place of any error that it throws.
template <class Check>
decltype(auto) within(std::string_view field, Check&& check) {
  try {
    return check();
  } catch (const ConfigError& error) {
    const std::string_view dot = error.where().empty() ? "" : ".";
    throw ConfigError(fmt::format("{}{}{}", field, dot, error.where()), error.problem());
  }
}

inline std::string item_of(std::string_view list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}

inline void require_between(const char* field, std::int64_t value, std::int64_t least,
                            std::int64_t most) {
  if (value >= least && value <= most) return;
  throw ConfigError(
      field, fmt::format("{} is out of range; use a number from {} to {}", value, least, most));
}

inline void require_between(const char* field, Duration value, Duration least, Duration most) {
  if (value >= least && value <= most) return;
  throw ConfigError(
      field, fmt::format("{} is out of range; use a duration from {} to {}", format_duration(value),
                         format_duration(least), format_duration(most)));
}

}  // namespace sluice::detail
