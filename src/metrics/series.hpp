#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include <sluice/metrics.hpp>

#include "key/expression.hpp"
#include "metrics/counters.hpp"

// Counters with the words that describe them. They are apart from plans so that they can be listed
// after a plan, and what it holds in the store, is gone.
namespace sluice::detail {

struct LimitSeries {
  std::string id;
  std::string label;
  KeyExpression key;
  bool dry_run;
  /// Stands for the policy, the limit and its key among the most refused callers.
  std::uint64_t tag;
  std::shared_ptr<Counters> counters;
};

struct PolicySeries {
  std::string name;
  std::shared_ptr<Counters> counters;
  bool has_fallback;
  /// Empty without `concurrency`.
  std::function<std::int64_t()> in_flight;
  std::vector<LimitSeries> limits;
};

using SeriesList = std::vector<std::shared_ptr<const PolicySeries>>;

/// The series of the guards that a program has made. That of a guard that is gone is listed until
/// another of its name is made, or until `max_gone` newer ones are gone too.
class GuardSeries {
 public:
  static constexpr std::size_t max_gone = 256;

  void add(std::shared_ptr<const PolicySeries> series);
  /// The newest first.
  [[nodiscard]] SeriesList list();

 private:
  void sweep();

  /// The newest first.
  std::list<std::shared_ptr<const PolicySeries>> series_;
  std::size_t size_after_sweep_ = 0;
};

/// In the order of their names. Series of one name are one policy, with the limits of them all, as
/// the first describes each.
[[nodiscard]] std::vector<PolicyMetrics> read_policies(const SeriesList& list);

}  // namespace sluice::detail
