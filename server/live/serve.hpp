#pragma once

#include <filesystem>

namespace sluice::server {

struct ServeOptions {
  /// The number of event loops; 0 is one for each core that the process may use.
  unsigned threads = 0;
};

/// Serves a rule file as this process's job, and logs to standard error, with the proxy's
/// "listening on ADDRESS:PORT" before any other address. SIGHUP reloads the file. SIGTERM or SIGINT
/// drains, and a second one stops at once. Call it before starting any thread, since it takes over
/// those signals.
///
/// Returns the exit status: 0 after a stop, 1 if it could not listen. Throws `ConfigError`.
int serve(const std::filesystem::path& file, const ServeOptions& options);

}  // namespace sluice::server
