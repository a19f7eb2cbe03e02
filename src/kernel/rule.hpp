#pragma once

#include <cstdint>
#include <variant>

#include <sluice/limit.hpp>

#include "kernel/pace.hpp"
#include "kernel/reading.hpp"
#include "kernel/window.hpp"

// Between the users' terms and the kernels': the same for every store.
namespace sluice::detail {

using Rule = std::variant<PaceRule, WindowRule>;

/// The limit's arithmetic must be valid.
[[nodiscard]] Rule make_rule(const Limit& limit);

[[nodiscard]] Quota quota(const Rule& rule, const Reading& reading);

/// After a reading that does not fit, how long until `cost` would.
[[nodiscard]] Micros wait(const Rule& rule, const Reading& reading, std::int64_t cost);

}  // namespace sluice::detail
