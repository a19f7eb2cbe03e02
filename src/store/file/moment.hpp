#pragma once

#include <array>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Names one boot of one machine. All zeros if unknown.
using BootId = std::array<char, 36>;

[[nodiscard]] BootId this_boot();

/// A time that another process can compare with its own.
struct Moment {
  /// By the system's clocks, or by `clock`, whose steady time means nothing to another process.
  [[nodiscard]] static Moment now(const Clock* clock);

  /// Never negative. Within one boot it does not depend on the date.
  [[nodiscard]] Micros since(const Moment& earlier) const;

  /// Since the Unix epoch.
  Micros wall = 0;
  /// Since `boot`, with any time suspended.
  Micros uptime = 0;
  BootId boot{};
};

}  // namespace sluice::detail
