#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/clock.hpp>

namespace sluice {

/// A partner that signs its requests.
struct App {
  /// Any of them verifies, so that one can replace another. The first signs.
  std::vector<std::string> secrets{};
};

using Apps = std::map<std::string, App>;

enum class Scheme { rfc9421, sha256_params, standard_webhooks, github, stripe };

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
};

}  // namespace sluice
