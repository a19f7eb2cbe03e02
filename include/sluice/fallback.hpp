#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/permit.hpp>

namespace sluice {

struct FixedReply {
  int status = 200;
  std::string body{};
  /// Without a `Content-Type`, a body that begins with `{` or `[` is JSON and any other is text.
  std::map<std::string, std::string> headers{};
};

/// What an HTTP request gets in place of a refusal or of the upstream's failure.
struct Fallback {
  /// For when there is no last good reply.
  std::optional<FixedReply> reply{};
  /// How long a caller's last good reply to a GET or HEAD may be given to it again.
  std::optional<Duration> last_good{};
  std::vector<Trigger> when{Trigger::limit, Trigger::overload, Trigger::breaker, Trigger::upstream};
  /// Those that get `reply`, besides GET and HEAD.
  std::vector<std::string> methods{};
};

}  // namespace sluice
