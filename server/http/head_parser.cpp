#include "http/head_parser.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <type_traits>

#include <boost/beast/http/basic_parser.hpp>

#include "text/ascii.hpp"

namespace sluice::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using detail::equals_ignoring_case;

/// Each option is compared with each header, so their number needs a bound.
constexpr std::size_t max_connection_options = 32;

constexpr ProtocolError bad_start_line{400, "the first line is not that of HTTP/1.0 or HTTP/1.1"};
constexpr ProtocolError bad_length{400, "Content-Length is repeated or is not one number"};
constexpr ProtocolError bad_coding{400, "Transfer-Encoding is not exactly \"chunked\" on HTTP/1.1"};
constexpr ProtocolError two_framings{400, "Content-Length and Transfer-Encoding are both present"};

/// The headers that need more checking than Beast gives them.
struct Seen {
  int hosts = 0;
  int lengths = 0;
  int codings = 0;
  std::string_view length;
  std::string_view coding;
  std::string_view expect;
  std::optional<std::string_view> max_forwards;
  bool connection_upgrade = false;
  bool upgrade_websocket = false;
  bool websocket_key = false;
};

template <class Visit>
void for_each_item(std::string_view list, Visit visit) {
  while (!list.empty()) {
    const std::string_view item = detail::trim_blanks(detail::take_until(list, ','));
    if (!item.empty()) visit(item);
  }
}

/// Beast's parser for a head alone, keeping views.
template <bool is_request>
class HeadParser final : public http::basic_parser<is_request> {
 public:
  using Target = std::conditional_t<is_request, RequestHead, ReplyHead>;

  explicit HeadParser(Target& head) : head_(head) {
    this->header_limit(max_head_size);
    this->body_limit(boost::none);
    head.fields.clear();
    head.kinds.clear();
    head.connection_options.clear();
  }

  beast::error_code feed(std::string_view text) {
    beast::error_code error;
    this->put(boost::asio::const_buffer(text.data(), text.size()), error);
    return error;
  }

  /// Parses the rest of the head, and sets what requests and replies have in common.
  std::optional<ProtocolError> finish(std::string_view text) {
    if (const beast::error_code error = feed(text)) return describe(error);
    if (seen.codings > 0 && seen.lengths > 0) return two_framings;
    if (seen.codings > 0 && (!head_.http11 || !equals_ignoring_case(seen.coding, "chunked"))) {
      return bad_coding;
    }
    if (seen.codings > 1) return bad_coding;
    if (head_.connection_options.size() > max_connection_options) {
      return ProtocolError{400, "Connection names over 32 headers"};
    }
    const boost::optional<std::uint64_t> length = this->content_length();
    head_.content_length = length ? std::optional(*length) : std::nullopt;
    head_.framing = seen.codings > 0 ? Framing::chunked : length ? Framing::length : Framing::none;
    head_.keep_alive = this->keep_alive();
    return std::nullopt;
  }

  Seen seen;

 private:
  using View = beast::string_view;
  using Error = beast::error_code;

  [[nodiscard]] ProtocolError describe(const Error& error) const {
    if (error == http::error::bad_content_length || error == http::error::multiple_content_length) {
      return seen.codings > 0 ? two_framings : bad_length;
    }
    if (error == http::error::bad_transfer_encoding) {
      return seen.lengths > 0 ? two_framings : bad_coding;
    }
    if (error == http::error::bad_field) return {400, "a header's name is malformed"};
    if (error == http::error::bad_value) return {400, "a header's value is malformed"};
    if (error == http::error::bad_line_ending) return {400, "the head has a CR without LF"};
    return bad_start_line;
  }

  void on_request_impl(http::verb, View method, View target, int version, Error&) override {
    if constexpr (is_request) {
      head_.method = method;
      head_.target = target;
      head_.host = head_.origin = {};
      head_.http11 = version == 11;
    }
  }

  void on_response_impl(int status, View reason, int version, Error&) override {
    if constexpr (!is_request) {
      head_.status = status;
      head_.reason = reason;
      head_.http11 = version == 11;
    }
  }

  void on_field_impl(http::field field, View name, View value, Error&) override {
    const Header kind = classify(name);
    head_.fields.push_back({name, value});
    head_.kinds.push_back(kind);
    if (kind != Header::other) note(kind, value);
    if constexpr (is_request) {
      if (kind == Header::host) head_.host = value;
      if (field == http::field::origin) head_.origin = value;
    }
  }

  void note(Header kind, std::string_view value) {
    switch (kind) {
      case Header::host:
        ++seen.hosts;
        break;
      case Header::content_length:
        ++seen.lengths;
        seen.length = value;
        break;
      case Header::transfer_encoding:
        ++seen.codings;
        seen.coding = value;
        break;
      case Header::connection:
        for_each_item(value, [&](std::string_view option) { note_connection_option(option); });
        break;
      case Header::upgrade:
        for_each_item(value, [&](std::string_view protocol) {
          seen.upgrade_websocket |= equals_ignoring_case(protocol, "websocket");
        });
        break;
      case Header::expect:
        seen.expect = value;
        break;
      case Header::max_forwards:
        seen.max_forwards = value;
        break;
      case Header::websocket_key:
        seen.websocket_key = true;
        break;
      default:
        break;
    }
  }

  void note_connection_option(std::string_view option) {
    if (equals_ignoring_case(option, "upgrade")) {
      seen.connection_upgrade = true;
    } else if (!equals_ignoring_case(option, "keep-alive") &&
               !equals_ignoring_case(option, "close")) {
      head_.connection_options.push_back(option);
    }
  }

  void on_header_impl(Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  std::size_t on_body_impl(View, Error&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, View, Error&) override {}
  std::size_t on_chunk_body_impl(std::uint64_t, View, Error&) override { return 0; }
  void on_finish_impl(Error&) override {}

  Target& head_;
};

/// A name or a bracketed address, and perhaps a port.
bool is_host(std::string_view host) {
  const bool is_bracketed = host.starts_with('[');
  if (is_bracketed && host.find(']') == std::string_view::npos) return false;
  const std::string_view name =
      is_bracketed ? detail::take_until(host, ']').substr(1) : detail::take_until(host, ':');
  if (is_bracketed && !detail::take_until(host, ':').empty()) return false;
  const auto fits = [](char c) {
    return detail::is_letter(c) || detail::is_digit(c) || c == '.' || c == ':' ||
           std::string_view("-_~%").find(c) != std::string_view::npos;
  };
  return !name.empty() && std::ranges::all_of(name, fits) &&
         std::ranges::all_of(host, detail::is_digit);
}

/// False if it is not a number. One that is too large counts as the largest.
bool read_max_forwards(std::string_view text, RequestHead& head) {
  std::uint32_t& hops = head.max_forwards.emplace(std::numeric_limits<std::int32_t>::max());
  std::from_chars(text.begin(), text.end(), hops);
  return !text.empty() && std::ranges::all_of(text, detail::is_digit);
}

/// Reduces a whole URL to its path, so that the rules and the upstream see one target. Its host
/// replaces the Host header (RFC 9112, 3.2.2). False if the target is no http or https URL.
bool split_url(RequestHead& head) {
  const std::size_t scheme_end = head.target.find("://");
  if (scheme_end == std::string_view::npos) return false;
  const std::string_view scheme = head.target.substr(0, scheme_end);
  if (!equals_ignoring_case(scheme, "http") && !equals_ignoring_case(scheme, "https")) return false;

  const std::string_view rest = head.target.substr(scheme_end + 3);
  head.host = rest.substr(0, rest.find_first_of("/?"));
  head.target = rest.substr(head.host.size());
  if (head.target.empty() && head.method == "OPTIONS") {
    head.target = "*";
  } else if (!head.target.starts_with('/')) {
    head.target = head.target_storage.assign("/").append(head.target);
  }
  const auto line = std::ranges::find(head.kinds, Header::host);
  if (line != head.kinds.end()) head.fields[line - head.kinds.begin()].value = head.host;
  return is_host(head.host);
}

}  // namespace

std::optional<ProtocolError> parse_request(std::string_view text, RequestHead& head) {
  HeadParser<true> parser(head);
  if (auto error = parser.finish(text)) return error;
  const Seen& seen = parser.seen;

  if (seen.lengths > 1 || !std::ranges::all_of(seen.length, detail::is_digit)) return bad_length;
  if (head.method == "CONNECT") return ProtocolError{501, "CONNECT is not supported"};
  if (seen.hosts > 1) return ProtocolError{400, "Host is repeated"};
  if (seen.hosts == 0 && head.http11) return ProtocolError{400, "Host is missing"};
  if (seen.hosts == 1 && !is_host(head.host)) return ProtocolError{400, "Host is malformed"};
  const bool whole_server = head.target == "*" && head.method == "OPTIONS";
  if (!head.target.starts_with('/') && !whole_server && !split_url(head)) {
    return ProtocolError{400, "the target is neither a path nor an http URL"};
  }

  head.max_forwards.reset();
  if (seen.max_forwards && (head.method == "OPTIONS" || head.method == "TRACE") &&
      !read_max_forwards(*seen.max_forwards, head)) {
    return ProtocolError{400, "Max-Forwards is not a number"};
  }
  head.expects_continue = head.http11 && !seen.expect.empty();
  if (head.expects_continue && !equals_ignoring_case(seen.expect, "100-continue")) {
    return ProtocolError{417, "Expect is not \"100-continue\""};
  }
  head.websocket = seen.upgrade_websocket && seen.connection_upgrade && seen.websocket_key &&
                   head.http11 && head.method == "GET" && head.framing != Framing::chunked &&
                   head.content_length.value_or(0) == 0;
  return std::nullopt;
}

std::optional<ProtocolError> parse_reply(std::string_view text, std::string_view method,
                                         ReplyHead& head) {
  HeadParser<false> parser(head);
  const bool answers_head = method == "HEAD";
  parser.skip(answers_head);
  // Some servers end the line at the status, but Beast insists on the space before the reason.
  constexpr std::size_t status_end = std::string_view("HTTP/1.1 200").size();
  if (text.size() > status_end && text[status_end] == '\r') {
    const std::string line = std::string(text.substr(0, status_end)) + " \r\n";
    if (parser.feed(line) != http::error::need_more) return bad_start_line;
    head.reason = {};
    text.remove_prefix(status_end + 2);
  }
  if (auto error = parser.finish(text)) return error;
  if (head.status < 100) return bad_start_line;

  if (answers_head || !status_has_body(head.status)) {
    head.framing = Framing::none;
  } else if (head.framing == Framing::none) {
    head.framing = Framing::until_close;
  }
  head.websocket = parser.seen.upgrade_websocket;
  return std::nullopt;
}

std::optional<ProtocolError> check_partial_request(const HeadScanner& scanner,
                                                   std::string_view input) {
  constexpr char tls_handshake = 0x16;
  if (input.starts_with(tls_handshake)) return ProtocolError{400, "this port speaks HTTP, not TLS"};
  if (scanner.error() != nullptr) return *scanner.error();
  const std::optional<std::string_view> line = scanner.first_line(input);
  if (line && !line->ends_with(" HTTP/1.1") && !line->ends_with(" HTTP/1.0")) return bad_start_line;
  return std::nullopt;
}

}  // namespace sluice::server
