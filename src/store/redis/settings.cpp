#include "store/redis/settings.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "rules/address.hpp"
#include "rules/field_check.hpp"
#include "text/ascii.hpp"
#include "text/percent.hpp"
#include "tls/context.hpp"

namespace sluice::detail::redis {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view remedy =
    "write it like redis://127.0.0.1:6379 or redis://user:password@host:6379/0";

[[noreturn]] void refuse(std::string_view cause) {
  throw ConfigError("", fmt::format("{}; {}", cause, remedy));
}

/// Removes "user:password@". A password may hold any character, since the last `@` ends it.
Credentials take_credentials(std::string_view& url) {
  const std::size_t end = url.rfind('@');
  if (end == std::string_view::npos) return {};
  std::string_view text = url.substr(0, end);
  url.remove_prefix(end + 1);
  Credentials credentials;
  // As in redis-cli, a lone word is the password.
  if (text.find(':') != std::string_view::npos) {
    append_percent_decoded(credentials.user, take_until(text, ':'), Plus::literal);
  }
  append_percent_decoded(credentials.password, text, Plus::literal);
  return credentials;
}

int parse_database(std::string_view text) {
  if (text.empty()) return 0;
  int database = -1;
  if (std::from_chars(text.begin(), text.end(), database).ptr != text.end() || database < 0) {
    refuse("what follows the address is not a database number");
  }
  return database;
}

/// Reads what follows the `?`.
void parse_options(std::string_view query, Settings& settings) {
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    const std::string_view name = take_until(value, '=');
    if (name == "db") {
      settings.database = parse_database(value);
    } else if (name == "replicas" && value.size() == 1 && is_digit(value.front())) {
      settings.replicas = value.front() - '0';
    } else {
      throw ConfigError("", "only db=N, and replicas=N from 0 to 9, may follow the ?");
    }
  }
}

/// Returns the scheme.
std::string parse_url(std::string_view url, Settings& settings) {
  std::string scheme = take_scheme(url, remedy);
  settings.credentials = take_credentials(url);
  std::string_view query = url;
  url = take_until(query, '?');
  parse_options(query, settings);
  if (scheme == "unix") {
    constexpr std::size_t longest_path = 107;
    if (!url.starts_with('/') || url.size() > longest_path) {
      throw ConfigError("",
                        "a socket needs a full path of at most 107 bytes; write it like "
                        "unix:///run/redis.sock?db=0");
    }
    settings.seeds.push_back({std::string(url)});
    return scheme;
  }
  if (scheme != "redis" && scheme != "rediss") refuse("the scheme is not redis, rediss or unix");
  std::string_view hosts = take_until(url, '/');
  do {
    const HostPort address = parse_authority(trim_blanks(take_until(hosts, ',')), remedy);
    if (address.port == 0) refuse("nothing can listen on port 0");
    const int usual_port = settings.sentinel.empty() ? 6379 : 26379;
    settings.seeds.push_back({address.host, address.port == no_port ? usual_port : address.port});
  } while (!hosts.empty());
  if (!url.empty()) settings.database = parse_database(url);
  return scheme;
}

TlsContext make_tls(const StoreOptions& options) {
  TlsContext tls = client_tls(options.ca_file);
  if (!options.cert_file.empty() || !options.key_file.empty())
    present_certificate(tls, options.cert_file,
                        options.key_file.empty() ? options.cert_file : options.key_file);
  return tls;
}

void validate_prefix(std::string_view prefix) {
  const auto fits = [](char c) {
    return is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.' || c == ':';
  };
  if (prefix.empty() || prefix.size() > 64 || !std::ranges::all_of(prefix, fits)) {
    throw ConfigError("prefix",
                      "is not a plain word; use 1 to 64 letters, digits and -_.: such as shop");
  }
}

}  // namespace

std::string Endpoint::text() const {
  if (port == 0) return host;
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Settings::Settings(const StoreOptions& options)
    : sentinel(options.sentinel),
      sentinel_credentials{options.sentinel_user, options.sentinel_password},
      prefix(options.prefix),
      timeout(options.timeout) {
  const std::string scheme = within("redis", [&] { return parse_url(options.redis, *this); });
  if (!options.password.empty()) credentials.password = options.password;
  validate_prefix(prefix);
  require_between("timeout", timeout, 1ms, 1min);
  if (sentinel.empty() && !(options.sentinel_user + options.sentinel_password).empty()) {
    throw ConfigError("sentinel",
                      "is missing, though Sentinels have credentials; name the primary, as in "
                      "sentinel: mymaster");
  }
  if (scheme == "rediss") {
    tls = make_tls(options);
  } else if (!(options.ca_file + options.cert_file + options.key_file).empty()) {
    throw ConfigError("redis", "has certificates but would not use TLS; begin it with rediss://");
  }
}

}  // namespace sluice::detail::redis
