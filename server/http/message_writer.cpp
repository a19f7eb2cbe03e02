#include "http/message_writer.hpp"

#include <array>
#include <charconv>
#include <ctime>
#include <string>

#include <fmt/chrono.h>

namespace sluice::server {
namespace {

class Digits {
 public:
  explicit Digits(std::uint64_t number, int base = 10)
      : size_(std::to_chars(text_.begin(), text_.end(), number, base).ptr - text_.begin()) {}
  explicit operator std::string_view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 20> text_;
  std::size_t size_;
};

std::string_view date_line() {
  thread_local std::time_t written = 0;
  thread_local std::string line;
  if (const std::time_t now = std::time(nullptr); now != written) {
    line = fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} GMT\r\n", fmt::gmtime(now));
    written = now;
  }
  return line;
}

}  // namespace

void write_status_line(Buffer& out, int status, std::string_view reason) {
  out.append("HTTP/1.1 ", Digits(status), " ", reason, "\r\n");
}

void write_date(Buffer& out) { out.append(date_line()); }

void write_framing(Buffer& out, Framing framing, std::optional<std::uint64_t> length) {
  if (framing == Framing::chunked) {
    out.append("Transfer-Encoding: chunked\r\n");
  } else if (length) {
    out.append("Content-Length: ", Digits(*length), "\r\n");
  }
}

void end_reply_head(Buffer& out, const RequestHead& request, bool keep_alive) {
  if (!keep_alive) out.append("Connection: close\r\n");
  if (keep_alive && !request.http11) out.append("Connection: keep-alive\r\n");
  out.append("\r\n");
}

void write_chunk(Buffer& out, std::string_view data) {
  if (!data.empty()) out.append(Digits(data.size(), 16), "\r\n", data, "\r\n");
}

void write_last_chunk(Buffer& out, std::string_view trailers) {
  out.append("0\r\n", trailers, "\r\n");
}

void write_reply(Buffer& out, const HttpReply& reply, const RequestHead& request, bool keep_alive) {
  const bool has_body = status_has_body(reply.status);
  write_status_line(out, reply.status, status_phrase(reply.status));
  out.append(date_line(), reply.headers);
  // A stored reply to a HEAD has lost the length that it had, and zero would be untrue.
  const bool knows_length = request.method != "HEAD" || !reply.body.empty();
  if (has_body && knows_length) write_framing(out, Framing::length, reply.body.size());
  end_reply_head(out, request, keep_alive);
  if (has_body && request.method != "HEAD") out.append(reply.body);
}

}  // namespace sluice::server
