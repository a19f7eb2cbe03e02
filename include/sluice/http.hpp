#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

/// A name and its value, both borrowed.
struct Field {
  std::string_view name{};
  std::string_view value{};
};

/// A borrowed view of a request as it arrived. Sluice does all decoding itself.
struct HttpRequest {
  std::string_view method{};
  /// The path and query, still percent-encoded.
  std::string_view target{};
  /// Every header line, in order.
  std::span<const Field> headers{};
  /// The whole body without its chunk framing. May be left empty unless `Route::needs_body()`.
  std::string_view body{};
  /// The address of the socket's other end.
  std::string_view peer{};
};

/// A borrowed view of the application's reply.
struct HttpResponse {
  int status = 0;
  std::span<const Field> headers{};
  /// The whole body without its chunk framing; unset if it was not all kept.
  std::optional<std::string_view> body{};
  /// Set, with 504, if no reply came in time, so that the work may still be going on.
  bool timed_out = false;
};

/// A reply that Sluice makes itself, or has stored.
struct HttpReply {
  int status = 0;
  /// Lines of "Name: value\r\n", with `Content-Type` but without framing.
  std::string headers{};
  std::string body{};
};

/// The standard phrase for a status, such as "Too Many Requests".
[[nodiscard]] std::string_view status_phrase(int status);

}  // namespace sluice
