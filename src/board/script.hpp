#pragma once

#include <string_view>

namespace sluice::detail {

[[nodiscard]] std::string_view board_script();

}  // namespace sluice::detail
