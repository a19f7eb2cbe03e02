#pragma once

#include <string>

#include "replay/report.hpp"

// Inline SVG, which holds only figures and takes its colours from the page's classes.
namespace sluice::replay {

/// Requests over time, by verdict. The timeline must have a step.
[[nodiscard]] std::string plot_traffic(const Timeline& timeline);

/// How many samples each count would refuse. The limit must have a suggestion.
[[nodiscard]] std::string plot_peaks(const LimitReport& limit);

}  // namespace sluice::replay
