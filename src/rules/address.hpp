#pragma once

#include <string>
#include <string_view>

#include <sluice/rules.hpp>

namespace sluice::detail {

inline constexpr int no_port = -1;

// These two throw `ConfigError` with the remedy given, and never quote their input.

/// Removes "scheme://" and returns the scheme, in lower case.
std::string take_scheme(std::string_view& url, std::string_view remedy);
/// From "host:port", whose port may be left out and is then `no_port`.
[[nodiscard]] HostPort parse_authority(std::string_view text, std::string_view remedy);

[[nodiscard]] bool is_https(std::string_view url);

/// Whether a connection to `target` would plainly arrive at `listener`. Looks up no name.
[[nodiscard]] bool reaches(const HostPort& target, const HostPort& listener);

/// Throws `ConfigError` unless `origin` is "*" or is spelt as a browser's `Origin` header would be.
void validate_origin(std::string_view origin);

}  // namespace sluice::detail
