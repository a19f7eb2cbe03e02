#pragma once

#include <string_view>

#include <sluice/rules.hpp>

namespace sluice::detail {

/// Whether a connection to `target` would plainly arrive at `listener`. Looks up no name.
[[nodiscard]] bool reaches(const HostPort& target, const HostPort& listener);

/// Throws `ConfigError` unless `origin` is "*" or is spelt as a browser's `Origin` header would be.
void validate_origin(std::string_view origin);

}  // namespace sluice::detail
