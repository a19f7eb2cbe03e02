#include "key/client.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <sluice/error.hpp>

#include "text/header_value.hpp"

namespace sluice::detail {
namespace {

using Origin = ClientAddress::Origin;

/// Removes and returns the last item of a list. Going backwards, what a client put at the start,
/// such as an open quote, cannot change how a proxy's additions are read.
std::string_view take_last(std::string_view& list, char separator, char other_separator) {
  std::size_t start = list.size();
  for (bool quoted = false; start > 0; --start) {
    const char c = list[start - 1];
    if (!quoted && (c == separator || c == other_separator)) break;
    const bool escaped = quoted && start > 1 && list[start - 2] == '\\';
    if (c == '"' && !escaped) quoted = !quoted;
  }
  const std::string_view item = list.substr(start);
  list = list.substr(0, start > 0 ? start - 1 : 0);
  return trim_blanks(item);
}

/// The `for` of one RFC 7239 element; empty unless it has exactly one.
std::string_view forwarded_for(std::string_view element) {
  std::string_view node;
  int count = 0;
  while (!element.empty()) {
    std::string_view pair = take_last(element, ';', ';');
    if (!equals_ignoring_case(take_until(pair, '='), "for")) continue;
    node = unquoted(pair);
    ++count;
  }
  return count == 1 ? node : std::string_view();
}

}  // namespace

ProxyTrust::ProxyTrust(const std::vector<std::string>& proxies, std::string header)
    : header_(std::move(header)), is_rfc7239_(equals_ignoring_case(header_, "Forwarded")) {
  for (const std::string& text : proxies) {
    const std::optional<AddressRange> range = AddressRange::parse(trim_blanks(text));
    if (!range) {
      throw ConfigError(fmt::format("trusted_proxies[{}]", proxies_.size()),
                        fmt::format("\"{}\" is not an address or a range; write one such as "
                                    "127.0.0.1, 10.0.0.0/8 or ::1, without a port",
                                    text));
    }
    proxies_.push_back(*range);
  }
  if (!is_http_token(header_)) {
    throw ConfigError(
        "client_ip_header",
        fmt::format("\"{}\" is not a header's name; write one such as X-Real-IP", header_));
  }
}

bool ProxyTrust::trusts(Address address) const {
  return std::ranges::any_of(proxies_,
                             [&](const AddressRange& range) { return range.contains(address); });
}

void ProxyTrust::find_client(const Call& call, ClientAddress& client) const {
  const bool is_given = !call.ip.empty();
  if (!is_given && (call.http == nullptr || call.http->peer.empty())) return;
  client.origin = is_given ? Origin::call : Origin::untrusted_peer;
  Address::parse(is_given ? call.ip : call.http->peer, client.address);
  if (!is_given && client.address && trusts(*client.address))
    client = behind(*client.address, *call.http);
}

[[gnu::noinline]] ClientAddress ProxyTrust::behind(Address proxy,
                                                   const HttpRequest& request) const {
  ClientAddress client{Origin::trusted_peer, proxy};
  for (const Field& line : std::views::reverse(request.headers)) {
    if (!equals_ignoring_case(line.name, header_)) continue;
    for (std::string_view list = line.value; !list.empty();) {
      const std::string_view item = take_last(list, ',', is_rfc7239_ ? ',' : ' ');
      if (item.empty()) continue;
      const std::optional<Address> hop = Address::parse(is_rfc7239_ ? forwarded_for(item) : item);
      if (!hop) return client;
      client = {Origin::forwarded, hop};
      if (!trusts(*hop)) return client;
    }
  }
  return client;
}

std::string ProxyTrust::reason(const ClientAddress& client) const {
  if (client.origin == Origin::none) return "the call has no address";
  if (!client.address) return "not an address, so all such calls count as one client";
  if (client.origin == Origin::call) return "given by the call";
  if (client.origin == Origin::untrusted_peer) {
    return fmt::format("the peer, which is not in trusted_proxies, so {} is ignored", header_);
  }
  if (client.origin == Origin::trusted_peer) {
    return fmt::format("the peer, a trusted proxy that names no client in {}", header_);
  }
  return trusts(*client.address)
             ? fmt::format("the furthest address in {}, which names only trusted proxies", header_)
             : fmt::format("the rightmost address in {} that is not a trusted proxy", header_);
}

}  // namespace sluice::detail
