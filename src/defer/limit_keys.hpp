#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sluice/route.hpp>

#include "guard/order.hpp"

namespace sluice::detail {

/// The keys under which one policy's limits count a call, as digests.
class LimitKeys {
 public:
  struct Key {
    std::string digest{};
    /// Between the turns of calls that wait for it.
    Duration spacing{};
    std::string limit{};
  };

  LimitKeys() = default;
  /// For a call that has just been decided, so that its user is known.
  LimitKeys(const Applied& policy, const Call& call);

  /// The key whose limit gave this refusal, or an empty one.
  [[nodiscard]] Key refusing(const Rejection& rejection) const;

  std::vector<Key> keys;
  /// Of all of them. Calls that share it are delivered in order.
  std::string line;

 private:
  std::string policy_;
};

/// How the policy of this name applies to a route, if it is the most specific that defers and no
/// signature is needed, which would be stale at the delivery. Borrows the route.
[[nodiscard]] std::optional<Applied> deferring_policy(const Route& route, std::string_view name);

}  // namespace sluice::detail
