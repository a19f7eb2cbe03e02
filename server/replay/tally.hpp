#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <sluice/rehearsal.hpp>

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
  void add(const LoggedRequest& request, const LimitVerdict& verdict);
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

/// A request, what it borrows besides its packed text, and what the rules made of it.
struct DecidedRequest {
  std::vector<Field> fields;
  LoggedRequest request;
  Verdicts verdicts;
};

/// Adds up a rehearsal's verdicts, which must come in time order.
class Tally {
 public:
  Tally(const Rules& rules, const std::vector<RehearsedLimit>& limits);

  /// Several at a time, so that the waits for their callers' memory overlap.
  void add(std::span<const DecidedRequest> decided);
  /// All but what concerns files and gaps, with `top` callers for each limit.
  [[nodiscard]] Report report(std::size_t top) const;

 private:
  void add_request(const LoggedRequest& request, const Verdicts& verdicts);
  Timeline::Step& step_at(Duration time);
  void add_other_refusal(const LoggedRequest& request, const Rejection& rejection);

  Report totals_;
  std::vector<std::unique_ptr<LimitTally>> limits_;
  /// When the timeline's last step ends.
  Duration step_end_{};
  /// By status, policy and message, none of which repeats what a caller sent.
  std::map<std::tuple<int, std::string, std::string>, OtherRefusal> other_refusals_;
};

}  // namespace sluice::replay
