#pragma once

#include <cstdint>
#include <optional>

namespace sluice::server {

/// What becomes of a client's connection once its output is written.
enum class Ending : std::uint8_t {
  keep_alive,
  close,
  /// Close, but first read on for a while: unread input would turn the close into a reset, and
  /// destroy the reply on its way.
  linger,
  reset,
};

/// What a client must send of a body within each timeout, so that a trickle cannot hold on.
inline constexpr std::uint64_t least_body_progress = 1024;

/// One request, from its whole head to the end of its reply.
class RequestHandler {
 public:
  RequestHandler() = default;
  RequestHandler(const RequestHandler&) = delete;
  RequestHandler& operator=(const RequestHandler&) = delete;
  virtual ~RequestHandler() = default;

  /// Takes one step, leaving the client's output to be flushed. True if anything changed.
  virtual bool advance() = 0;
  /// Writes to the client. True if anything changed.
  virtual bool flush() = 0;
  /// For a client that has gone or is given up on. True if the request goes on without it.
  virtual bool outlive_client() = 0;
  /// For each sweep, after which the task must run.
  virtual void check_deadlines() = 0;
  /// Set once the request is over.
  [[nodiscard]] virtual std::optional<Ending> ending() const = 0;
};

}  // namespace sluice::server
