#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/user.hpp>

namespace sluice::detail {

/// Verifies tokens against one key. Built on OpenSSL, since cpp-jwt reads the system's clock and
/// parses the key again for each token. Thread-safe.
class JwtVerifier {
 public:
  /// Throws `ConfigError`.
  explicit JwtVerifier(JwtSource source);
  ~JwtVerifier();

  /// The user that `token` names, if it is valid at `now`, a time since the Unix epoch.
  [[nodiscard]] std::optional<std::string> user_of(std::string_view token, Duration now) const;

  class Key;

 private:
  [[nodiscard]] bool claims_hold(std::string_view claims, Duration now) const;

  JwtSource source_;
  std::unique_ptr<const Key> key_;
};

}  // namespace sluice::detail
