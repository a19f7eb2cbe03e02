#pragma once

#include <cstdint>
#include <optional>

#include "replay/report.hpp"

namespace sluice::replay {

[[nodiscard]] std::uint64_t sample_count(const Peaks& peaks);

/// The least peak that so many thousandths of the samples do not exceed; zero without samples.
[[nodiscard]] std::int64_t percentile(const Peaks& peaks, std::uint64_t thousandths);

/// How many samples a sliding window of `count` refuses. One that counts only some outcomes refuses
/// whatever follows the last that fits.
[[nodiscard]] std::uint64_t refused_at(const Peaks& peaks, std::int64_t count, Counts counts);

/// A round count half as much again as the 99th percentile of the peaks, without the outliers:
/// those over ten times the 90th percentile, and those beyond a wide gap above the median.
[[nodiscard]] std::optional<Suggestion> suggest_threshold(const Peaks& peaks, Counts counts);

}  // namespace sluice::replay
