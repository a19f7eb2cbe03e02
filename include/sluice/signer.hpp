#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/clock.hpp>
#include <sluice/signature.hpp>

namespace sluice {

/// A header to add to a request.
struct SignedHeader {
  std::string name{};
  std::string value{};
};

/// What sets one signing of a request apart from another.
struct Stamp {
  /// Time since the Unix epoch; now if unset.
  std::optional<Duration> time{};
  /// The nonce, or for `standard_webhooks` the event's id, which a redelivery must repeat. Random
  /// if empty.
  std::string nonce{};
};

/// Signs requests so that a policy with the same `Signature` admits them. Thread-safe and cheap to
/// copy.
class Signer {
 public:
  /// Signs as `signature.app`, with a secret written as in `App`. Throws `ConfigError`.
  Signer(const Signature& signature, std::string_view secret);

  /// The headers to add. `call.http` is the request as it will be sent, whose target may be a whole
  /// URL; `sha256_params` can sign `call.params` instead. Throws `std::invalid_argument` for a call
  /// or stamp that the policy would refuse.
  [[nodiscard]] std::vector<SignedHeader> sign(const Call& call, Stamp stamp = {}) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace sluice
