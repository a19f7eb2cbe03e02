// HTTP in both directions: how bytes are split changes nothing, and what is passed on reads the
// same.
#include <algorithm>

#include "fuzz/target.hpp"
#include "http/body_decoder.hpp"
#include "http/head_parser.hpp"
#include "http/message_writer.hpp"
#include "proxy/head_rewriter.hpp"

namespace sluice::fuzz {
namespace {

using namespace server;

std::string_view scan_head(std::string_view input, std::size_t step) {
  HeadScanner scanner;
  for (std::size_t size = 0; size < input.size() && scanner.error() == nullptr;) {
    size = std::min(size + step, input.size());
    if (const std::string_view head = scanner.scan(input.substr(0, size)); !head.empty())
      return head;
    (void)check_partial_request(scanner, input.substr(0, size));
  }
  return {};
}

std::string_view head_of(std::string_view input) {
  const std::string_view head = scan_head(input, input.size());
  require(head == scan_head(input, 3), "a head is found however it arrives");
  return head;
}

/// The body, its trailers and what follows it, if it is whole.
std::optional<std::string> decode(const Head& head, std::string_view input, std::size_t step) {
  BodyDecoder decoder(head);
  std::string body;
  std::size_t used = 0;
  for (std::size_t size = 0; size < input.size() && decoder.open();) {
    size = std::min(size + step, input.size());
    std::string_view arrived = input.substr(used, size - used);
    for (auto piece = decoder.next(arrived); !piece.empty(); piece = decoder.next(arrived))
      body += piece;
    used = size - arrived.size();
  }
  if (!decoder.done()) return std::nullopt;
  return body.append("|").append(decoder.trailers()).append("|").append(input.substr(used));
}

void check_body(const Head& head, std::string_view input) {
  require(decode(head, input, input.size()) == decode(head, input, 3),
          "a body ends at one place however it arrives");
}

void read_request(std::string_view input) {
  static const RequestRewriter rewriter(Rules{.trusted_proxies = {{"127.0.0.1"}}});
  const std::string_view text = head_of(input);
  RequestHead head;
  if (text.empty() || parse_request(text, head)) return;
  check_body(head, input.substr(text.size()));

  rewriter.drop_connection_options(head);
  Buffer out;
  rewriter.write(out, head,
                 {.peer = "203.0.113.5", .upstream_authority = "app", .target = head.target});
  out.append("\r\n");
  RequestHead passed;
  require(scan_head(out.view(), out.size()) == out.view() && !parse_request(out.view(), passed),
          "the upstream gets one valid head");
  require(passed.method == head.method && passed.target == head.target, "and the same request");
  require(passed.framing == Framing::none, "and none of the client's framing");
  require(std::ranges::count(passed.kinds, Header::reserved) == 0, "and no forged Sluice header");
}

void read_reply(std::string_view input) {
  const std::string_view text = head_of(input);
  ReplyHead head;
  if (text.empty() || parse_reply(text, "GET", head)) return;
  check_body(head, input.substr(text.size()));

  Buffer out;
  write_reply_fields(out, head, "RateLimit-Limit: 1\r\n");
  out.append("\r\n");
  ReplyHead passed;
  require(
      scan_head(out.view(), out.size()) == out.view() && !parse_reply(out.view(), "GET", passed),
      "the client gets one valid head");
  require(
      passed.status == head.status && !passed.content_length && passed.framing != Framing::chunked,
      "with the same status and none of the upstream's framing");
}

}  // namespace

std::vector<Target> http_targets() {
  const std::string chunked =
      "Transfer-Encoding: chunked\r\n\r\n3;a=\"b\"\r\nabc\r\n0\r\nA: b\r\n\r\n";
  return {{"request",
           read_request,
           {"POST /a?b=1 HTTP/1.1\r\nHost: a:80\r\nExpect: 100-continue\r\n" + chunked,
            "PUT http://a/b HTTP/1.0\r\nConnection: keep-alive, X-A\r\nX-A: 1\r\nContent-Length: "
            "1\r\n\r\nab",
            "GET / HTTP/1.1\r\nHost: [::1]\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            "Sluice-App: a\r\nX-Forwarded-For: 10.0.0.1\r\n\r\n"}},
          {"reply",
           read_reply,
           {"HTTP/1.1 200 OK\r\nRateLimit-Limit: 2\r\n" + chunked,
            "HTTP/1.0 404 No\r\nConnection: close, A\r\nA: 1\r\nContent-Length: 2\r\n\r\nab",
            "HTTP/1.1 101 \r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n"}}};
}

}  // namespace sluice::fuzz
