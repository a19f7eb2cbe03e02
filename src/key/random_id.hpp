#pragma once

#include <string>

#include <fmt/format.h>

#include "thread/host.hpp"

namespace sluice::detail {

/// 64 random bits in hexadecimal.
inline std::string random_id() { return fmt::format("{:016x}", random_bits()); }

}  // namespace sluice::detail
