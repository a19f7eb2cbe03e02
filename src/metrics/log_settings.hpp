#pragma once

#include <sluice/decision_log.hpp>

namespace sluice::detail {

/// Throws `ConfigError` whose `where` is one of its fields.
void validate(const DecisionLog& log);

}  // namespace sluice::detail
