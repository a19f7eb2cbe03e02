#pragma once

#include <memory>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"
#include "thread/scheduler.hpp"

namespace sluice::detail {

/// All who run on the system's clock share one scheduler, and so one thread.
[[nodiscard]] std::shared_ptr<Scheduler> scheduler_for(std::shared_ptr<const Clock> clock);

/// Blocks until `time` on `clock`, which is null for the system's and is that of `scheduler`.
void sleep_until(Micros time, const Clock* clock, Scheduler& scheduler);

}  // namespace sluice::detail
