#pragma once

#include <string_view>

namespace sluice {

/// The version of the linked library, such as "1.2.3".
[[nodiscard]] std::string_view version();

}  // namespace sluice
