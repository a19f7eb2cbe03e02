#pragma once

#include <string_view>

#include <sluice/call.hpp>

#include "key/key_text.hpp"

namespace sluice::detail {

/// Appends the one value that an application could find for the dotted `name`: among the call's
/// arguments, or else in its request's query and body. Unless found, `out` may hold scraps.
[[nodiscard]] FieldReading append_param(KeyBuffer& out, const Call& call, std::string_view name,
                                        ValueStyle style);

/// The value of the one argument that `name` stands for; empty if there are none or several.
[[nodiscard]] std::string_view sole_argument(const Fields& arguments, std::string_view name);

}  // namespace sluice::detail
