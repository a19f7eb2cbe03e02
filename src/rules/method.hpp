#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <sluice/http.hpp>

namespace sluice::detail {

/// A set of HTTP methods, one bit each.
using Methods = std::uint32_t;

inline constexpr Methods get_method = 1U << 0U;
inline constexpr Methods post_method = 1U << 1U;
inline constexpr Methods head_method = 1U << 2U;
inline constexpr Methods options_method = 1U << 3U;
/// Stands for all those that no pattern can name.
inline constexpr Methods other_method = 1U << 31U;
inline constexpr Methods every_method = ~Methods{0};

/// The method of this name, in any letter case.
[[nodiscard]] Methods method_named(std::string_view name);
/// The name of one method, in capitals.
[[nodiscard]] std::string_view method_name(Methods method);

/// `methods`, and GET if they hold HEAD: routers answer a HEAD with the GET handler.
constexpr Methods with_implied(Methods methods) {
  return (methods & head_method) != 0 ? methods | get_method : methods;
}

/// The methods that a request asks the application to use in place of its own.
struct Overrides {
  Methods named = 0;
  /// The body could name more, and has not been given.
  bool awaits_body = false;
  /// The body could name any, and cannot be read.
  bool unreadable = false;
};

/// From headers such as `X-HTTP-Method-Override`, and from `_method` in the query or in a form of
/// at most `max_body` bytes.
[[nodiscard]] Overrides method_overrides(const HttpRequest& request, std::size_t max_body);

/// How much an OPTIONS request looks like a CORS preflight.
struct Preflight {
  /// It has nothing that a handler could act on, or nothing that a browser's preflight would not.
  bool inert = false;
  /// From `Access-Control-Request-Method`, if it has that and an `Origin`.
  Methods asks_for = 0;
};

[[nodiscard]] Preflight read_preflight(const HttpRequest& request);

}  // namespace sluice::detail
