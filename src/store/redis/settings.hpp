#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sluice/store.hpp>

struct ssl_ctx_st;

namespace sluice::detail::redis {

struct Endpoint {
  /// A name, an address, or with port 0 the path of a Unix socket.
  std::string host;
  int port = 0;

  [[nodiscard]] std::string text() const;
  auto operator<=>(const Endpoint&) const = default;
};

struct Credentials {
  std::string user;
  std::string password;
};

/// How to reach Redis, checked.
struct Settings {
  /// Opens no socket. Throws `ConfigError`, which never quotes the URL, as that may hold a
  /// password.
  explicit Settings(const StoreOptions& options);

  std::vector<Endpoint> seeds;
  Credentials credentials;
  int database = 0;
  /// Null without TLS.
  std::shared_ptr<ssl_ctx_st> tls;
  /// The primary's name, if the seeds are Sentinels.
  std::string sentinel;
  Credentials sentinel_credentials;
  std::string prefix;
  Duration timeout;
  /// How many replicas must confirm a claim. If unset, one where the primary has any.
  std::optional<std::int64_t> replicas;
};

}  // namespace sluice::detail::redis
