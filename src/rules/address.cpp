#include "rules/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/ascii.hpp"
#include "text/header_value.hpp"

// No error here quotes its input, since a URL may hold a password.
namespace sluice {
namespace {

using namespace detail;

constexpr std::string_view listen_remedy =
    "write host:port, such as 127.0.0.1:8080, or 0.0.0.0:8080 for every interface";
constexpr std::string_view upstream_remedy = "write it like http://127.0.0.1:3000";
constexpr std::string_view origin_remedy = "write it like https://app.example.com";

[[noreturn]] void refuse(std::string_view cause, std::string_view remedy) {
  throw ConfigError("", fmt::format("{}; {}", cause, remedy));
}

/// The standard spelling of an IP address of this family, if `host` is one.
std::optional<std::string> ip_address(int family, const std::string& host) {
  in6_addr bytes{};
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (host.find('\0') != std::string::npos || inet_pton(family, host.c_str(), &bytes) != 1)
    return {};
  return inet_ntop(family, &bytes, text.data(), text.size());
}

std::string parse_host_name(std::string_view text, std::string_view remedy) {
  if (text.empty()) refuse("the host is missing", remedy);
  std::string host(text);
  if (std::ranges::all_of(host, [](char c) { return is_digit(c) || c == '.'; })) {
    if (host.find('.') == std::string::npos) refuse("the host is missing", remedy);
    if (!ip_address(AF_INET, host)) refuse("the host is not a valid IPv4 address", remedy);
  }
  const auto fits = [](char c) {
    return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '_';
  };
  if (!std::ranges::all_of(host, fits) || host.size() > 254 || host.starts_with('.') ||
      host.find("..") != std::string::npos) {
    refuse("the host is not a valid name or address", remedy);
  }
  return lower_case(host);
}

}  // namespace

HostPort detail::parse_authority(std::string_view text, std::string_view remedy) {
  if (text.find('@') != std::string_view::npos) {
    refuse("a user name or password is not supported here", remedy);
  }
  HostPort address{.port = no_port};
  if (text.starts_with('[') && text.find(']') != std::string_view::npos) {
    text.remove_prefix(1);
    const auto host = ip_address(AF_INET6, std::string(take_until(text, ']')));
    if (!host) refuse("the host in brackets is not a valid IPv6 address", remedy);
    address.host = *host;
  } else {
    if (std::ranges::count(text, ':') > 1) {
      refuse("there is more than one colon",
             "put an IPv6 address in brackets, as in \"[::1]:8080\"");
    }
    address.host = parse_host_name(text.substr(0, text.find(':')), remedy);
    text.remove_prefix(address.host.size());
  }
  if (text.empty()) return address;

  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin() + 1, text.end(), port);
  if (!text.starts_with(':') || error != std::errc() || end != text.end()) {
    refuse("the port is not a number up to 65535", remedy);
  }
  address.port = port;
  return address;
}

std::string detail::take_scheme(std::string_view& url, std::string_view remedy) {
  const std::size_t size = url.find("://");
  if (size == 0 || size == std::string_view::npos) refuse("the scheme is missing", remedy);
  std::string scheme = lower_case(url.substr(0, size));
  url.remove_prefix(size + 3);
  return scheme;
}

HostPort listen_address(std::string_view listen) {
  if (listen.find('/') != std::string_view::npos) refuse("is a URL or a path", listen_remedy);
  HostPort address = parse_authority(listen, listen_remedy);
  if (address.port == no_port) refuse("the port is missing", listen_remedy);
  return address;
}

HostPort upstream_address(std::string_view url) {
  const std::string scheme = take_scheme(url, upstream_remedy);
  if (scheme != "http" && scheme != "https")
    refuse("the scheme is neither http nor https", upstream_remedy);
  if (url.ends_with('/')) url.remove_suffix(1);
  if (url.find_first_of("/?#") != std::string_view::npos) {
    refuse("a path is not supported, since each request keeps its own",
           "end the URL after the port");
  }
  HostPort address = parse_authority(url, upstream_remedy);
  if (address.port == 0) refuse("nothing can listen on port 0", upstream_remedy);
  if (address.port == no_port) address.port = scheme == "https" ? 443 : 80;
  return address;
}

bool detail::is_https(std::string_view url) { return starts_with_ignoring_case(url, "https:"); }

bool detail::reaches(const HostPort& target, const HostPort& listener) {
  if (target.port != listener.port) return false;
  const auto is_any = [](std::string_view host) { return host == "0.0.0.0" || host == "::"; };
  const auto is_localhost = [](std::string_view host) {
    return host == "localhost" || host == "127.0.0.1" || host == "::1";
  };
  if (target.host == listener.host) return true;
  if (is_any(listener.host)) {
    if (listener.host == "0.0.0.0" && target.host.find(':') != std::string::npos) return false;
    return is_any(target.host) || is_localhost(target.host) ||
           (target.host.starts_with("127.") && ip_address(AF_INET, target.host));
  }
  if (target.host == "localhost" || is_any(target.host)) return is_localhost(listener.host);
  return listener.host == "localhost" && is_localhost(target.host);
}

void detail::validate_origin(std::string_view origin) {
  if (origin == "*") return;
  if (origin.find('*') != std::string_view::npos) {
    refuse("an origin cannot hold a wildcard", "list each origin, or give \"*\" alone");
  }
  std::string_view rest = origin;
  const std::string scheme = take_scheme(rest, origin_remedy);
  const auto fits = [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '.' || c == '+';
  };
  if (!std::ranges::all_of(scheme, fits)) refuse("the scheme is not valid", origin_remedy);
  const HostPort address = parse_authority(take_until(rest, '/'), origin_remedy);

  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  std::string sent = scheme + "://" + (is_ipv6 ? "[" + address.host + "]" : address.host);
  const int usual_port = scheme == "https" ? 443 : 80;
  if (address.port != no_port && address.port != usual_port)
    sent += fmt::format(":{}", address.port);
  if (sent != origin) refuse("no browser spells an origin this way", "write " + sent);
}

}  // namespace sluice
