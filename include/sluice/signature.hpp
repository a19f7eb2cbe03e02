#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/clock.hpp>

namespace sluice {

/// A partner that signs its requests.
struct App {
  /// Any of them verifies, so that one can replace another. The first signs. Bytes that are not
  /// text may be written as "base64:" and their Base64.
  std::vector<std::string> secrets{};
};

using Apps = std::map<std::string, App>;

enum class Scheme { rfc9421, sha256_params, standard_webhooks, github, stripe };

/// The names of the headers of `sha256_params`.
struct SignatureHeaders {
  std::string app = "appId";
  std::string timestamp = "timestamp";
  std::string nonce = "nonce";
  std::string sign = "sign";

  bool operator==(const SignatureHeaders&) const = default;
};

/// Admits only requests that an app has signed, and each of them once.
struct Signature {
  /// Required.
  std::optional<Scheme> scheme{};
  /// How far a request's timestamp may be from now: one minute if unset, or five for webhooks.
  std::optional<Duration> max_age{};
  /// Whose webhooks these are. For the other schemes, if set, the only app that is admitted.
  std::string app{};
  /// Told to every caller that is refused, whatever the cause.
  std::string message{};
  /// For webhooks, how long a delivery that succeeded is remembered: three days if unset.
  std::optional<Duration> keep{};
  /// For `rfc9421`, where partners send their requests, such as "https://api.example.com". If
  /// unset, the `Host` header says so.
  std::string origin{};
  /// For `sha256_params`.
  SignatureHeaders headers{};
  /// For `sha256_params`: admits content that it cannot sign, such as files and repeated
  /// parameters.
  bool allow_unsigned = false;
  /// For `sha256_params`: looks in the Redis hash `api_signature_app` for apps that the rules lack.
  bool stored_secrets = false;
};

}  // namespace sluice
