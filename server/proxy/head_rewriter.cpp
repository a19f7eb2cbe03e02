#include "proxy/head_rewriter.hpp"

#include <algorithm>

#include <sluice/route.hpp>

#include "http/message_writer.hpp"
#include "text/ascii.hpp"

namespace sluice::server {
namespace {

using detail::equals_ignoring_case;

constexpr std::string_view websocket_upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\n";

std::vector<std::string> headers_relied_on(const Rules& rules) {
  std::vector<std::string> names = headers_named_by(rules);
  names.insert(names.end(), {"Access-Control-Request-Method", "Authorization", "Content-Encoding",
                             "Content-Type", "Cookie", "Origin", "X-HTTP-Method",
                             "X-HTTP-Method-Override", "X-Method-Override"});
  return names;
}

/// Whether the proxy writes this header afresh for each connection, or not at all.
bool is_per_connection(Header kind) {
  return kind == Header::content_length || kind == Header::transfer_encoding ||
         kind == Header::connection || kind == Header::upgrade || kind == Header::hop_by_hop;
}

bool has_line(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    std::string_view line = detail::take_until(lines, '\n');
    if (equals_ignoring_case(detail::take_until(line, ':'), name)) return true;
  }
  return false;
}

/// Names the peer in a header that a client must not be left to fill.
void write_client_address(Buffer& out, std::string_view name, std::string_view peer) {
  if (!equals_ignoring_case(name, "Forwarded")) {
    write_field(out, name, peer);
  } else if (peer.find(':') == std::string_view::npos) {
    out.append("Forwarded: for=", peer, "\r\n");
  } else {
    out.append("Forwarded: for=\"[", peer, "]\"\r\n");
  }
}

}  // namespace

RequestRewriter::RequestRewriter(const Rules& rules)
    : states_trusted_proxies_(rules.trusted_proxies.has_value()),
      scheme_(rules.tls ? "https" : "http"),
      client_ip_header_(rules.client_ip_header.value_or("")),
      user_header_(rules.user ? rules.user->header : ""),
      relied_on_(headers_relied_on(rules)) {}

void RequestRewriter::drop_connection_options(RequestHead& head) const {
  if (head.connection_options.empty()) return;
  std::erase_if(head.connection_options, [&](std::string_view option) {
    return classify(option) != Header::other ||
           std::ranges::any_of(relied_on_,
                               [&](const auto& name) { return reads_as(option, name); });
  });
  std::size_t kept = 0;
  for (std::size_t index = 0; index < head.fields.size(); ++index) {
    if (head.is_connection_option(head.fields[index].name)) continue;
    head.fields[kept] = head.fields[index];
    head.kinds[kept++] = head.kinds[index];
  }
  head.fields.resize(kept);
  head.kinds.resize(kept);
}

void RequestRewriter::write(Buffer& out, const RequestHead& head, const Hop& hop) const {
  const std::string_view host = head.host.empty() ? hop.upstream_authority : head.host;
  out.append(head.method, " ", hop.target, " HTTP/1.1\r\nHost: ", host, "\r\n");
  for (std::size_t index = 0; index < head.fields.size(); ++index) {
    const Field& field = head.fields[index];
    if (head.kinds[index] == Header::max_forwards && head.max_forwards) continue;
    if (passes(field, head.kinds[index], hop)) write_field(out, field.name, field.value);
  }
  if (head.max_forwards) write_field(out, "Max-Forwards", std::to_string(*head.max_forwards - 1));
  // Without the header, any coding would be acceptable (RFC 9110, 12.5.3).
  if (hop.reads_reply) out.append("Accept-Encoding: identity\r\n");
  out.append(head.http11 ? "Via: 1.1 sluice\r\n" : "Via: 1.0 sluice\r\n");
  write_forwarding(out, head, hop);
  if (head.websocket) out.append(websocket_upgrade);
}

bool RequestRewriter::believes(const Hop& hop) const {
  return hop.from_trusted_proxy || !states_trusted_proxies_;
}

bool RequestRewriter::passes(const Field& field, Header kind, const Hop& hop) const {
  if (is_per_connection(kind) || kind == Header::host || kind == Header::expect ||
      kind == Header::forwarded_for) {
    return false;
  }
  if (hop.reads_reply && reads_as(field.name, "Accept-Encoding")) return false;
  // A proxy in front overwrites only the exact name, so any other spelling is the client's.
  if (reads_as(field.name, user_header_)) {
    return hop.from_trusted_proxy && equals_ignoring_case(field.name, user_header_);
  }
  if (reads_as(field.name, client_ip_header_)) {
    return believes(hop) && equals_ignoring_case(field.name, client_ip_header_);
  }
  if (kind == Header::forwarding || kind == Header::forwarded_host ||
      kind == Header::forwarded_proto) {
    return believes(hop);
  }
  return kind != Header::reserved && kind != Header::disguised;
}

void RequestRewriter::write_forwarding(Buffer& out, const RequestHead& head, const Hop& hop) const {
  const bool believed = believes(hop);
  bool has_proto = false;
  bool has_host = false;
  out.append("X-Forwarded-For: ");
  for (std::size_t index = 0; believed && index < head.fields.size(); ++index) {
    const std::string_view value = head.fields[index].value;
    if (head.kinds[index] == Header::forwarded_for && !value.empty()) out.append(value, ", ");
    has_proto |= head.kinds[index] == Header::forwarded_proto;
    has_host |= head.kinds[index] == Header::forwarded_host;
  }
  out.append(hop.peer, "\r\n");
  if (!has_proto) write_field(out, "X-Forwarded-Proto", scheme_);
  if (!has_host && !head.host.empty()) write_field(out, "X-Forwarded-Host", head.host);
  if (believed) return;

  write_client_address(out, "X-Real-IP", hop.peer);
  if (!client_ip_header_.empty() && !equals_ignoring_case(client_ip_header_, "X-Real-IP") &&
      !equals_ignoring_case(client_ip_header_, "X-Forwarded-For")) {
    write_client_address(out, client_ip_header_, hop.peer);
  }
}

void write_reply_fields(Buffer& out, const ReplyHead& head, std::string_view added) {
  write_status_line(out, head.status, head.reason);
  bool has_date = false;
  for (std::size_t index = 0; index < head.fields.size(); ++index) {
    const Field& field = head.fields[index];
    const Header kind = head.kinds[index];
    if (is_per_connection(kind) || (kind == Header::quota && has_line(added, field.name))) continue;
    if (!head.connection_options.empty() && head.is_connection_option(field.name)) continue;
    write_field(out, field.name, field.value);
    has_date |= kind == Header::date;
  }
  if (!has_date && head.status >= 200) write_date(out);
  out.append(added);
  if (head.websocket && (head.status == 101 || head.status == 426)) out.append(websocket_upgrade);
}

}  // namespace sluice::server
