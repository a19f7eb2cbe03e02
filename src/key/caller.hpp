#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <sluice/metrics.hpp>

#include "key/expression.hpp"

// From what a call is counted under, back to who made it.
namespace sluice::detail {

/// `text` is one field's part of a key. Nothing for a field that is the same for every caller.
[[nodiscard]] std::optional<CallerField> caller_field(const KeyField& field, std::string_view text);

/// `subject` is what a limit with this key counted a call under.
[[nodiscard]] std::vector<CallerField> caller_of(const KeyExpression& key,
                                                 std::string_view subject);

/// Adds `field`, if there is one, unless `caller` has one of its name.
void add_field(std::vector<CallerField>& caller, std::optional<CallerField> field);

}  // namespace sluice::detail
