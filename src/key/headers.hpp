#pragma once

#include <span>
#include <string_view>

#include <sluice/call.hpp>

#include "text/header_value.hpp"

namespace sluice::detail {

/// The call's own headers, or else its request's.
inline std::span<const Field> headers_of(const Call& call) {
  if (call.headers.size() == 0 && call.http != nullptr) return call.http->headers;
  return {call.headers.begin(), call.headers.end()};
}

/// The value of a header or cookie that may have been sent several times.
struct SoleValue {
  /// Empty if it was not sent.
  std::string_view text{};
  bool disagrees = false;

  void add(std::string_view value) {
    if (value.empty()) return;
    disagrees = disagrees || (!text.empty() && text != value);
    text = value;
  }
};

inline SoleValue find_header(std::span<const Field> headers, std::string_view name) {
  SoleValue value;
  for (const Field& header : headers) {
    if (equals_ignoring_case(header.name, name)) value.add(trim_blanks(header.value));
  }
  return value;
}

/// Also takes `X_Id` for `X-Id`, as CGI, WSGI and Rack do.
inline SoleValue find_header_loosely(std::span<const Field> headers, std::string_view name) {
  const auto plain = [](char c) { return c == '_' ? '-' : to_lower(c); };
  SoleValue value;
  for (const Field& header : headers) {
    if (std::ranges::equal(header.name, name, {}, plain, plain))
      value.add(trim_blanks(header.value));
  }
  return value;
}

/// As sent, with any quotes and escapes.
inline SoleValue find_cookie(std::span<const Field> headers, std::string_view name) {
  SoleValue value;
  for (const Field& header : headers) {
    if (!equals_ignoring_case(header.name, "Cookie")) continue;
    for (std::string_view list = header.value; !list.empty();) {
      std::string_view cookie = take_until(list, ';');
      if (trim_blanks(take_until(cookie, '=')) == name) value.add(trim_blanks(cookie));
    }
  }
  return value;
}

}  // namespace sluice::detail
