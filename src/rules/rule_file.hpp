#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <sluice/rules.hpp>

namespace sluice::detail {

/// Of a file or a pipe, and enough of one that is too large to tell so. Throws `ConfigError`.
[[nodiscard]] std::string read_rule_bytes(const std::filesystem::path& file);

/// What a command that serves nothing takes from a rule file.
enum class Purpose {
  /// The admin API's address, token and certificate.
  admin,
  /// The store, and the names of locks.
  store,
  /// All that decides a request, and nothing of the listeners or the log.
  decisions,
  /// A `Rehearsal`, which reaches no server and verifies nothing.
  rehearsal,
};

/// Long enough for any secret, and valid base64.
inline constexpr std::string_view stand_in_secret = "StandsInForASecretThatIsOutOfThisUsersReach0";

/// As `read_rules`, but secrets and files that the purpose does not need may be out of this user's
/// reach. Such a secret is a stand-in, and what depends on it is checked only for its form.
[[nodiscard]] Rules read_rules_for(Purpose purpose, const std::filesystem::path& file);

/// Rules that can be checked without any listener's private key.
[[nodiscard]] Rules without_listeners_tls(Rules rules);

}  // namespace sluice::detail
