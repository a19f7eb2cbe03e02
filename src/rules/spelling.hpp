#pragma once

#include <string_view>

#include <sluice/http.hpp>

#include "text/ascii.hpp"

namespace sluice::detail {

/// Whether a request has a valid pattern's method and path exactly as they are written, so that the
/// strictest router would match it too. A pattern without a method stands for those that write.
inline bool is_spelt_as(std::string_view pattern, const HttpRequest& request) {
  const std::string_view method = trim_blanks(pattern.substr(0, pattern.find('/')));
  const bool reads =
      request.method == "GET" || request.method == "HEAD" || request.method == "OPTIONS";
  if (method.empty() ? reads : !equals_ignoring_case(method, request.method)) return false;
  std::string_view wanted = trim_blanks(pattern.substr(pattern.find('/')));
  std::string_view path = request.target.substr(0, request.target.find('?'));
  if (!wanted.ends_with("**") && wanted.ends_with('/') != path.ends_with('/')) return false;
  while (!wanted.empty()) {
    const std::string_view segment = take_until(wanted, '/');
    if (segment == "**") return true;
    const std::string_view given = take_until(path, '/');
    if (segment != given && (given.empty() || (segment != "*" && !segment.starts_with('{'))))
      return false;
  }
  return path.empty();
}

}  // namespace sluice::detail
