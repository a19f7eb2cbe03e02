#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sluice::server {
class Bearer;
}

namespace sluice::server::tokens {

enum class GrpcStatus {
  ok = 0,
  invalid_argument = 3,
  not_found = 5,
  resource_exhausted = 8,
  failed_precondition = 9,
  unimplemented = 12,
  unauthenticated = 16,
};

struct GrpcReply {
  GrpcStatus status = GrpcStatus::ok;
  /// The encoded message, or for an error its cause and remedy.
  std::string text{};
};

/// To be called once, on any thread.
using GrpcRespond = std::function<void(GrpcReply)>;
/// Logs a line, unless there have been too many. `subject` is one of a fixed few.
using GrpcWarn = std::function<void(std::string_view subject, std::string_view cause)>;

/// One unary method.
struct GrpcMethod {
  std::string_view path;
  /// Runs on an event loop. The first two are borrowed until it returns.
  std::function<void(std::string_view message, const GrpcWarn&, GrpcRespond)> call;
  /// Judges the `authorization` metadata.
  const Bearer* bearer = nullptr;
};

}  // namespace sluice::server::tokens
