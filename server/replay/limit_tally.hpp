#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <sluice/rehearsal.hpp>

#include "replay/batch.hpp"
#include "replay/hash_index.hpp"
#include "replay/peak_window.hpp"
#include "replay/report.hpp"

namespace sluice::replay {

/// Adds up one limit's verdicts, for each key.
class LimitTally {
 public:
  LimitTally(std::string policy, const RehearsedLimit& rule);

  void prefetch_slot(std::uint64_t hash) const { callers_.prefetch_slot(hash); }
  void prefetch_caller(std::uint64_t hash) const { callers_.prefetch_value(hash); }
  void add(const Batch& batch, const Sighting& seen);
  [[nodiscard]] LimitReport report(std::size_t top) const;

 private:
  struct Caller {
    CallerReport totals;
    PeakWindow window;
    bool is_overridden = false;
  };

  void count_verdict(LimitVerdict::Kind kind, CallerReport& caller);
  void add_to_period(Duration time, std::int64_t sum);

  /// With the peaks of the periods that have ended, for a shared key.
  LimitReport totals_;
  bool saw_whole_seconds_ = false;
  HashIndex<Caller> callers_;
  Duration period_end_{};
  std::int64_t period_peak_ = 0;
};

/// Adds up the callers of every limit. Batches must come in time order.
class LimitTallies {
 public:
  LimitTallies(const std::vector<PolicyReport>& policies,
               const std::vector<RehearsedLimit>& limits);

  void add(const Batch& batch);
  /// With `top` callers for each limit.
  [[nodiscard]] std::vector<LimitReport> report(std::size_t top) const;

 private:
  std::vector<std::unique_ptr<LimitTally>> limits_;
};

}  // namespace sluice::replay
