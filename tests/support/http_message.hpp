#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/socket.hpp"

namespace sluice::test {

/// A request or a reply as it was on the wire, read by code that shares nothing with the proxy's.
struct HttpMessage {
  /// With its blank line. Empty if the stream ended first.
  std::string head{};
  /// Without chunk framing.
  std::string body{};
  std::string trailers{};
  /// Whether the body ended as its framing promised.
  bool complete = false;

  [[nodiscard]] std::string start_line() const { return head.substr(0, head.find('\r')); }
  /// Of a reply; 0 if none came.
  [[nodiscard]] int status() const;
  /// Of a request.
  [[nodiscard]] std::string target() const;
  /// The value of each line with this name, in any letter case.
  [[nodiscard]] std::vector<std::string> headers(std::string_view name) const;
  /// Those values joined by ", ".
  [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
};

[[nodiscard]] HttpMessage read_head(Socket& socket);
/// Reads the body that follows `message.head`, into `sink` if given and else into `message.body`.
void read_body(Socket& socket, HttpMessage& message,
               const std::function<void(std::string_view)>& sink = {});
/// Head and body. For the reply to a HEAD request, use `read_head`.
[[nodiscard]] HttpMessage read_message(Socket& socket);

/// `line` is such as "POST /login", and `headers` has lines of "Name: value\r\n".
/// Adds `Host`, and `Content-Length` for a body.
[[nodiscard]] std::string request_text(std::string_view line, std::string_view headers = "",
                                       std::string_view body = "");
/// Adds `Content-Length`.
[[nodiscard]] std::string reply_text(int status, std::string_view body = "",
                                     std::string_view headers = "");
/// One chunk; the last one if `data` is empty.
[[nodiscard]] std::string chunk(std::string_view data);

}  // namespace sluice::test
