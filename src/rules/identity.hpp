#pragma once

#include <string>

#include <sluice/limit.hpp>

namespace sluice::detail {

/// What tells a limit from the others of its policy, and finds its counts again after a reload: its
/// name, or else what it counts, such as "ip:1m:sliding_window". Throws `ConfigError` for a bad
/// key.
[[nodiscard]] std::string limit_identity(const Limit& limit);

}  // namespace sluice::detail
