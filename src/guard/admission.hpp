#pragma once

#include <optional>
#include <span>

#include <boost/container/small_vector.hpp>
#include <sluice/permit.hpp>

#include "guard/plan.hpp"
#include "key/reader.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// A policy that applies to a call.
struct Applied {
  const Plan* plan = nullptr;
  MatchedPattern pattern{};
};

/// The decision on one call, as a state machine without I/O: each step says what it needs next,
/// and a driver fetches that. It borrows the plans, and nothing of the call.
class Admission {
 public:
  enum class Need {
    /// Give the reader the lookup's answer, and `read` again.
    lookup,
    /// Have the store settle `group()`.
    store,
    /// Take the `permit`.
    nothing,
  };

  /// Reads every key of the call.
  Need read(std::span<const Applied> policies, KeyReader& reader);
  [[nodiscard]] Group& group() { return group_; }
  /// The answer, once nothing is needed or the store has settled the group.
  Permit permit();

 private:
  /// What each charge of the group is for.
  struct Source {
    const Plan* plan;
    const PlannedLimit* limit;
  };

  KeyStatus read_limits(const Applied& policy, KeyReader& reader);
  [[nodiscard]] Permit admitted() const;
  [[nodiscard]] Permit limited() const;

  Group group_;
  boost::container::small_vector<Source, 4> sources_;
  std::optional<Rejection> rejection_;
};

}  // namespace sluice::detail
