#pragma once

#include <span>
#include <string>
#include <vector>

#include "replay/horizon.hpp"
#include "replay/replay.hpp"
#include "replay/report.hpp"

namespace sluice::replay {

/// Hands `sink` the requests of all the logs in time order, with those of `headers` that they have.
/// Returns a report for each log. Throws `LogError`.
[[nodiscard]] std::vector<FileReport> merge_logs(const ReplayOptions& options,
                                                 std::span<const std::string> headers,
                                                 const PackedSink& sink);

}  // namespace sluice::replay
