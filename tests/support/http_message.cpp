#include "support/http_message.hpp"

#include <sstream>

#include "text/ascii.hpp"

namespace sluice::test {
namespace {

using Sink = std::function<void(std::string_view)>;

/// False if the stream ended first.
bool pass_bytes(Socket& socket, std::size_t size, const Sink& sink) {
  while (size > 0) {
    const std::string piece = socket.read_some(size);
    if (piece.empty()) return false;
    sink(piece);
    size -= piece.size();
  }
  return true;
}

bool pass_chunks(Socket& socket, const Sink& sink, std::string& trailers) {
  while (true) {
    const std::string line = socket.read_until("\r\n");
    if (!line.ends_with("\r\n")) return false;
    const std::size_t size = std::stoull(line, nullptr, 16);
    if (size == 0) break;
    if (!pass_bytes(socket, size, sink) || socket.read(2) != "\r\n") return false;
  }
  while (true) {
    const std::string line = socket.read_until("\r\n");
    if (line.size() <= 2) return line == "\r\n";
    trailers += line;
  }
}

std::string length_line(std::string_view body) {
  return "Content-Length: " + std::to_string(body.size()) + "\r\n";
}

}  // namespace

int HttpMessage::status() const {
  return head.starts_with("HTTP/1.") ? std::stoi(head.substr(9, 3)) : 0;
}

std::string HttpMessage::target() const {
  std::string_view rest = head;
  detail::take_until(rest, ' ');
  return std::string(detail::take_until(rest, ' '));
}

std::vector<std::string> HttpMessage::headers(std::string_view name) const {
  std::vector<std::string> values;
  std::string_view rest = head;
  detail::take_until(rest, '\n');
  while (!rest.empty()) {
    std::string_view line = detail::take_until(rest, '\n');
    if (detail::equals_ignoring_case(detail::take_until(line, ':'), name)) {
      values.emplace_back(detail::trim_blanks(detail::take_until(line, '\r')));
    }
  }
  return values;
}

std::optional<std::string> HttpMessage::header(std::string_view name) const {
  std::optional<std::string> joined;
  for (const std::string& value : headers(name)) joined = joined ? *joined + ", " + value : value;
  return joined;
}

HttpMessage read_head(Socket& socket) {
  std::string head = socket.read_until("\r\n\r\n");
  return head.ends_with("\r\n\r\n") ? HttpMessage{.head = std::move(head)} : HttpMessage{};
}

void read_body(Socket& socket, HttpMessage& message, const Sink& sink) {
  const Sink take = sink ? sink : [&](std::string_view piece) { message.body += piece; };
  const int status = message.status();
  const bool bodiless = status / 100 == 1 || status == 204 || status == 304;
  const std::optional<std::string> length = message.header("Content-Length");
  if (!bodiless && message.header("Transfer-Encoding")) {
    message.complete = pass_chunks(socket, take, message.trailers);
  } else if (!bodiless && length) {
    message.complete = pass_bytes(socket, std::stoull(*length), take);
  } else if (!bodiless && status != 0) {
    pass_bytes(socket, std::string::npos, take);
    message.complete = !socket.was_reset();
  } else {
    message.complete = !message.head.empty();
  }
}

HttpMessage read_message(Socket& socket) {
  HttpMessage message = read_head(socket);
  read_body(socket, message);
  return message;
}

std::string request_text(std::string_view line, std::string_view headers, std::string_view body) {
  std::ostringstream text;
  text << line << " HTTP/1.1\r\nHost: app.test\r\n" << headers;
  text << (body.empty() ? "" : length_line(body)) << "\r\n" << body;
  return text.str();
}

std::string reply_text(int status, std::string_view body, std::string_view headers) {
  std::ostringstream text;
  text << "HTTP/1.1 " << status << " Test\r\n" << headers << length_line(body) << "\r\n" << body;
  return text.str();
}

std::string chunk(std::string_view data) {
  std::ostringstream text;
  text << std::hex << data.size() << "\r\n" << data << "\r\n";
  return text.str();
}

}  // namespace sluice::test
