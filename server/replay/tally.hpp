#pragma once

#include <map>
#include <string>
#include <tuple>

#include <sluice/rehearsal.hpp>

#include "replay/report.hpp"

namespace sluice::replay {

/// Adds up what became of the requests, which must come in time order.
class Tally {
 public:
  explicit Tally(const Rules& rules);

  void add(const LoggedRequest& request, const Verdicts& verdicts);
  /// All but what concerns limits, files and gaps.
  [[nodiscard]] Report report() const;

 private:
  Timeline::Step& step_at(Duration time);
  void add_other_refusal(const LoggedRequest& request, const Rejection& rejection);

  Report totals_;
  /// When the timeline's last step ends.
  Duration step_end_{};
  /// By status, policy and message, none of which repeats what a caller sent.
  std::map<std::tuple<int, std::string, std::string>, OtherRefusal> other_refusals_;
};

}  // namespace sluice::replay
