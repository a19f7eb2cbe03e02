#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/defer.hpp>

#include "text/hmac.hpp"

namespace sluice::detail {

/// AES-256-GCM under a key of each call's own, derived from the secret, the policy and the id.
/// Thread-safe.
class Seal {
 public:
  Seal(std::string_view policy, const Defer& defer);

  /// Once for each id, as the nonce is fixed. Nothing if OpenSSL fails.
  [[nodiscard]] std::optional<std::string> close(std::string_view id, std::string_view plain) const;
  /// Nothing unless one of the secrets sealed exactly this, for this policy and id.
  [[nodiscard]] std::optional<std::string> open(std::string_view id, std::string_view sealed) const;

 private:
  [[nodiscard]] std::string key(const Hmac& secret, std::string_view id) const;

  std::string policy_;
  std::vector<Hmac> secrets_;
};

}  // namespace sluice::detail
