#pragma once

#include <sluice/rules.hpp>

namespace sluice::server {

struct ServeOptions {
  /// The number of event loops; 0 is one for each core that the process may use.
  unsigned threads = 0;
};

/// Runs the reverse proxy as this process's job, and logs to standard error, beginning with
/// "listening on ADDRESS:PORT". SIGTERM or SIGINT drains it, and a second one stops it at once.
/// Call it before starting any thread, since it takes over those signals.
///
/// Returns the exit status: 0 after a stop, 1 if it could not listen. Throws `ConfigError`.
int serve(const Rules& rules, const ServeOptions& options);

}  // namespace sluice::server
