#pragma once

#include <cstdint>
#include <string_view>

namespace sluice::server {

/// What a header means to a proxy.
enum class Header : std::uint8_t {
  other,
  host,
  content_length,
  transfer_encoding,
  connection,
  upgrade,
  expect,
  date,
  max_forwards,
  /// The rest of those that describe one connection, such as `Keep-Alive`.
  hop_by_hop,
  websocket_key,
  forwarded_for,
  forwarded_host,
  forwarded_proto,
  /// The rest of those in which a proxy describes its client, such as `X-Real-IP`.
  forwarding,
  /// `Sluice-*`.
  reserved,
  /// `RateLimit-*` and `X-RateLimit-*`.
  quota,
  /// One of the above with `_` for `-`, which CGI-style servers take for the real one.
  disguised,
};

[[nodiscard]] Header classify(std::string_view name);

/// Whether some application would take two names for one: in any letter case, and `_` as `-`.
[[nodiscard]] bool reads_as(std::string_view name, std::string_view other);

}  // namespace sluice::server
