#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <sluice/rehearsal.hpp>

#include "replay/report.hpp"

namespace sluice::replay {

/// A log cannot be opened, or none has a line that can be read. It says the cause and the remedy.
class LogError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Progress {
  std::uint64_t requests = 0;
  /// As stored. The total is unset if a log is a pipe.
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> total_bytes{};
};

struct ReplayOptions {
  /// Paths, in any order. "-" is standard input.
  std::vector<std::string> logs{};
  /// How many callers to list for each limit.
  std::size_t top = 10;
  RehearsalOptions rehearsal{};
  /// The bytes of requests that may wait in memory to be put in order.
  std::size_t horizon_memory = std::size_t{16} << 20;
  /// Called often, on the caller's thread.
  std::function<void(const Progress&)> on_progress{};
};

/// Runs the logs through valid rules. Throws `LogError`.
[[nodiscard]] Report replay(const Rules& rules, const ReplayOptions& options);

}  // namespace sluice::replay
