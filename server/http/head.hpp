#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>

#include "http/header.hpp"

namespace sluice::server {

/// How the end of a body is known.
enum class Framing : std::uint8_t { none, length, chunked, until_close };

/// What the heads of requests and replies share. Its views point into the text that was parsed.
struct Head {
  std::vector<Field> fields;
  /// One for each field.
  std::vector<Header> kinds;
  /// The further headers that `Connection` declares hop-by-hop.
  std::vector<std::string_view> connection_options;
  std::optional<std::uint64_t> content_length;
  Framing framing = Framing::none;
  bool http11 = true;
  bool keep_alive = false;
  /// Whether this asks for, or grants, an upgrade to WebSocket.
  bool websocket = false;

  [[nodiscard]] bool is_connection_option(std::string_view name) const;
};

struct RequestHead : Head {
  std::string_view method;
  /// A path and query, or "*", even if the client sent a whole URL.
  std::string_view target;
  /// Empty only in HTTP/1.0.
  std::string_view host;
  std::string_view origin;
  bool expects_continue = false;
  /// Set only for OPTIONS and TRACE.
  std::optional<std::uint32_t> max_forwards;
  /// Holds a target that is not part of the text.
  std::string target_storage;
};

struct ReplyHead : Head {
  int status = 0;
  std::string_view reason;
};

[[nodiscard]] constexpr bool status_has_body(int status) {
  return status >= 200 && status != 204 && status != 304;
}

/// Why a message cannot be read, and the status that says so to a client.
struct ProtocolError {
  int status = 400;
  std::string_view cause;
};

}  // namespace sluice::server
