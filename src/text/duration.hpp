#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/clock.hpp>

namespace sluice::detail {

/// In the largest unit that divides it, such as "90s" or "1d". Part of a limit's stored identity.
[[nodiscard]] std::string format_duration(Duration duration);

}  // namespace sluice::detail
