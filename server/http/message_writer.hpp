#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <sluice/http.hpp>

#include "http/head.hpp"
#include "net/buffer.hpp"

namespace sluice::server {

inline void write_field(Buffer& out, std::string_view name, std::string_view value) {
  out.append(name, ": ", value, "\r\n");
}

inline void write_continue(Buffer& out) { out.append("HTTP/1.1 100 Continue\r\n\r\n"); }

void write_status_line(Buffer& out, int status, std::string_view reason);
void write_date(Buffer& out);
/// `Transfer-Encoding` if `framing` is chunked, or else `Content-Length` if there is a length.
void write_framing(Buffer& out, Framing framing, std::optional<std::uint64_t> length);
/// Ends a reply's head, saying whether the connection stays open where the client must be told.
void end_reply_head(Buffer& out, const RequestHead& request, bool keep_alive);

void write_chunk(Buffer& out, std::string_view data);
void write_last_chunk(Buffer& out, std::string_view trailers);

/// A whole reply of Sluice's own.
void write_reply(Buffer& out, const HttpReply& reply, const RequestHead& request, bool keep_alive);

}  // namespace sluice::server
