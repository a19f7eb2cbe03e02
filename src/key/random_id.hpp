#pragma once

#include <random>
#include <string>

#include <fmt/format.h>

namespace sluice::detail {

/// 64 random bits in hexadecimal.
inline std::string random_id() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace sluice::detail
