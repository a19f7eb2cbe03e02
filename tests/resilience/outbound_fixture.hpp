#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <gtest/gtest.h>
#include <sluice/outbound.hpp>

namespace sluice::test {

using Action = Step::Action;

/// An `Outbound` on a manual clock, with a record of its breaker's changes.
class OutboundFixture : public testing::Test {
 protected:
  void configure(OutboundOptions options) {
    options.clock = clock;
    options.seed = 1;
    options.on_breaker_change = [this](BreakerState state) { changes.push_back(state); };
    outbound = Outbound(options);
  }

  /// A call whose first attempt is under way.
  std::unique_ptr<OutboundCall> begin(const CallOptions& options = {}) {
    auto call = std::make_unique<OutboundCall>(outbound, options);
    EXPECT_EQ(call->next().action, Action::attempt);
    return call;
  }

  void calls(int count, AttemptResult result, Duration latency = {}) {
    for (int i = 0; i < count; ++i) {
      const auto call = begin();
      clock->advance(latency);
      call->report(result);
    }
  }

  /// The wait that a new call is refused with, if it is and for that reason.
  std::optional<Duration> refusal(GiveUp why = GiveUp::breaker_open) {
    const Step step = OutboundCall(outbound).next();
    if (step.action != Action::give_up || step.why != why) return std::nullopt;
    return step.time;
  }

  [[nodiscard]] BreakerState state() const { return outbound.breaker_state(); }

  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  std::vector<BreakerState> changes;
  Outbound outbound{OutboundOptions()};
};

}  // namespace sluice::test
