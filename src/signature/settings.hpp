#pragma once

#include <string>
#include <string_view>

#include <sluice/signature.hpp>

// Checks of what the rules say about signatures. Each throws `ConfigError`, and quotes no secret.
namespace sluice::detail {

constexpr bool is_webhook(Scheme scheme) {
  return scheme != Scheme::rfc9421 && scheme != Scheme::sha256_params;
}

/// The error's `where` begins with "apps".
void validate(const Apps& apps);
/// All that does not depend on the apps. The error's `where` is a field of `signature`.
void validate_fields(const Signature& signature);

/// The key that a secret stands for in this scheme. The error's `where` is empty.
[[nodiscard]] std::string key_bytes(std::string_view secret, Scheme scheme);

}  // namespace sluice::detail
