#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <sluice/call.hpp>
#include <sluice/clock.hpp>

namespace sluice {

/// Takes the user from a JSON Web Token. The key decides the algorithm, never the token.
struct JwtSource {
  /// For HS256, HS384 and HS512.
  std::string secret{};
  /// PEM text: an RSA key for RS256, or a P-256 key for ES256.
  std::string public_key{};
  /// The claim that names the user; dots nest.
  std::string claim = "sub";
  /// Carries the token, bare or after "Bearer".
  std::string header = "Authorization";
  /// A cookie that carries the token in place of `header`.
  std::string cookie{};
  /// If set, what `iss` must be.
  std::string issuer{};
  /// If set, what `aud` must be or contain.
  std::string audience{};
};

/// Asks the application whose opaque session this is, with a GET that carries the session.
struct LookupSource {
  std::string url{};
  /// The member of the JSON reply that names the user; dots nest.
  std::string json{};
  /// How long a user is remembered; an unknown session, at most 10 seconds.
  Duration cache = std::chrono::minutes(1);
  /// The header that carries the session. With neither this nor `cookie`, the `Authorization` and
  /// `Cookie` headers do.
  std::string header{};
  /// The cookie that carries the session.
  std::string cookie{};
  Duration timeout = std::chrono::seconds(1);
};

/// Where the key field `user` comes from. Set at most one member.
struct UserSource {
  std::optional<JwtSource> jwt{};
  std::optional<LookupSource> lookup{};
  /// A header that names the user, believed only from a trusted proxy.
  std::string header{};
  FieldReader callback{};
};

}  // namespace sluice
