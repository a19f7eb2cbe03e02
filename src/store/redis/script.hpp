#pragma once

#include <string_view>

namespace sluice::detail::redis {

/// The files in lua/, joined.
[[nodiscard]] std::string_view script_source();

}  // namespace sluice::detail::redis
