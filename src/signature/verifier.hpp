#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <sluice/call.hpp>
#include <sluice/signature.hpp>

namespace sluice::detail {

class NonceWatch;

/// The Redis hash in which existing deployments keep each app's secret.
inline constexpr std::string_view stored_secrets_key = "api_signature_app";

struct Verdict {
  enum class Kind {
    valid,
    /// `app` is not in the rules, and its secret may be in the store. Fetch it and verify again.
    needs_secret,
    /// A header is missing or unreadable, or the signature covers too little.
    malformed,
    /// The request has content that its scheme leaves unsigned.
    unsigned_content,
    stale,
    unknown_app,
    mismatch,
  };

  Kind kind = Kind::malformed;
  /// As the request claims it, so untrusted unless `valid`. At most 128 bytes.
  std::string app{};
  /// For the operator's log: what was wrong. Never holds a secret or the right signature.
  std::string detail{};
  /// If `valid`, what may pass only once for this app: a nonce, or a delivery's digest. Any bytes.
  std::string once{};
  /// How long `once` must be remembered from now.
  Duration keep{};
  /// The last date at which it is fresh.
  Duration fresh_until = Duration::max();
};

/// Checks the signatures of one policy, without waiting. Thread-safe.
class Verifier {
 public:
  /// Throws `ConfigError` whose `where` is a field of `signature`. `watch`, if any, is that of the
  /// store that keeps the nonces, and must outlive this.
  Verifier(const Signature& signature, const Apps& apps, NonceWatch* watch = nullptr);

  /// Whether senders deliver again, so that `Verdict::once` names a delivery and not a nonce.
  [[nodiscard]] bool redelivers() const;
  [[nodiscard]] Duration max_age() const;
  /// Whether `needs_secret` can be the verdict.
  [[nodiscard]] bool uses_stored_secrets() const;

  /// `wall` is the time since the Unix epoch. `stored_secret` answers `needs_secret`, and is empty
  /// if the store has none.
  [[nodiscard]] Verdict verify(const Call& call, Duration wall,
                               std::optional<std::string_view> stored_secret = {}) const;

 private:
  class Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace sluice::detail
