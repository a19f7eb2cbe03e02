#pragma once

#include <memory>
#include <string>
#include <utility>

#include <sluice/clock.hpp>
#include <sluice/log.hpp>
#include <sluice/metrics.hpp>

#include "metrics/cells.hpp"
#include "metrics/counters.hpp"
#include "metrics/log_writer.hpp"
#include "metrics/refused_callers.hpp"
#include "metrics/weak_map.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

/// All that an engine's decisions are reported to, through every reload. Thread-safe.
struct Monitor {
  /// Any argument may be null.
  Monitor(std::shared_ptr<const Clock> given, LogSink sink, DecisionCallback callback)
      : clock(std::move(given)),
        time(clock),
        on_decision(std::move(callback)),
        log(totals, clock, std::move(sink)) {}

  const std::shared_ptr<const Clock> clock;
  const SteadyTime time;
  const DecisionCallback on_decision;
  Counters totals{EngineCells::width};
  LogWriter log;
  /// By a policy's name, and by that, a line break and a limit's identity.
  WeakMap<Counters> counters;
  RefusedCallers refused_callers;
};

}  // namespace sluice::detail
