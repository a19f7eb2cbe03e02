#pragma once

#include <string>

namespace sluice {

/// A log of decisions, one JSON object a line.
struct DecisionLog {
  std::string file{};
};

}  // namespace sluice
