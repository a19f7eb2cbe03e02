#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/permit.hpp>

#include "guard/order.hpp"
#include "metrics/monitor.hpp"

namespace sluice::detail {

/// Something unusual that one limit made of a call.
struct Remark {
  const Plan* plan;
  const PlannedLimit* limit;
  LimitCells::Index what;
};

/// Tells the metrics, the callback and the log of one decision. Until it is opened it does nothing.
class Report {
 public:
  /// As the call arrives. `monitor` may be null.
  void open(Monitor* monitor, const KeySettings& keys, const Call& call) {
    monitor_ = monitor;
    if (monitor == nullptr) return;
    Counters::Cell* const row = monitor->totals.own_row();
    const std::uint64_t left =
        row != nullptr ? row[EngineCells::left_to_skip].load(std::memory_order_relaxed) : 0;
    if (left > 0) [[likely]] {
      row[EngineCells::left_to_skip].store(left - 1, std::memory_order_relaxed);
    } else {
      start_timing(row);
    }
    if (monitor->on_decision || monitor->log.is_on()) note_arrival(keys, call);
  }

  /// Where the fields that are read belong, or null if nobody wants them.
  [[nodiscard]] std::vector<CallerField>* caller() {
    return arrival_ ? &arrival_->caller : nullptr;
  }

  void count(const PlannedLimit& limit, LimitCells::Index what) const {
    if (monitor_ != nullptr) limit.counters->add(what);
  }
  void count_refusal(const PlannedLimit& limit, std::string_view subject) const;
  /// If the store itself has settled the group.
  void count_round_trip(const Group& group, Micros time) const;
  void begin_wait(const Plan& plan) const;
  void end_wait(const Plan& plan, Micros time);

  /// Once, with the answer.
  void close(std::span<const Applied> policies, const Permit& permit,
             std::span<const Remark> remarks = {}) {
    if (monitor_ == nullptr) return;
    if (permit) {
      monitor_->totals.add(EngineCells::admitted);
      for (const Applied& policy : policies) policy.plan->counters->add(PolicyCells::admitted);
    } else {
      count_rejection(policies, permit.rejection());
    }
    if (!remarks.empty()) count_remarks(policies, permit, remarks);
    if (weight_ != 0) stop_timing();
    if (arrival_) publish(policies, permit);
  }

 private:
  void start_timing(Counters::Cell* row);
  void stop_timing() const;
  void note_arrival(const KeySettings& keys, const Call& call);
  void count_rejection(std::span<const Applied> policies, const Rejection& rejection) const;
  void count_remarks(std::span<const Applied> policies, const Permit& permit,
                     std::span<const Remark> remarks) const;
  void publish(std::span<const Applied> policies, const Permit& permit);

  Monitor* monitor_ = nullptr;
  /// How many decisions its time stands for; zero if it is not timed.
  std::uint64_t weight_ = 0;
  std::chrono::steady_clock::time_point began_;
  Duration waited_{};
  std::unique_ptr<Arrival> arrival_;
};

}  // namespace sluice::detail
