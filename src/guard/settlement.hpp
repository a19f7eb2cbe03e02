#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "guard/ending.hpp"
#include "guard/order.hpp"

namespace sluice::detail {

/// An empty group with the text of another, so that operations can be copied across.
[[nodiscard]] std::unique_ptr<Group> group_like(const Group& group, Action action);

/// Whether the order's call holds this claim until it is finished.
[[nodiscard]] inline bool is_held(const Order& order, std::size_t index) {
  return order.claims[index].role != Role::nonce &&
         order.group.claims[index].venue != Venue::waived;
}

/// Releases, in the background, the claims that a store may have taken without saying so.
void release_doubtful(const Order& order);

/// What the end of a call changes in the store. The groups leave together, so they share a round
/// trip; only a ban takes a second.
class Settlement : public std::enable_shared_from_this<Settlement> {
 public:
  enum class Caller { blocks, goes_on };

  /// Borrows `order` until it has called `done`.
  Settlement(Runtime& runtime, const Order& order, const std::function<Ending(const Plan&)>& judge,
             std::optional<std::string_view> reply, std::function<void()> done);

  /// Calls `done` once the store has answered or failed. What it failed to do for claims is tried
  /// again in the background, as that is safe to repeat; permits stay spent.
  void carry_out(Caller caller);

 private:
  Group& group_for(Action action);
  void settle_charge(std::size_t index, Ending ending);
  void settle_claim(std::size_t index, Ending ending, std::optional<std::string_view> reply);
  void send(Group& group);
  void answered(Group& group);
  void ban_for(const Group& failures);

  Runtime& runtime_;
  const Order& order_;
  boost::container::small_vector<std::unique_ptr<Group>, 4> groups_;
  /// For each failure that is counted, its limit's ban.
  boost::container::small_vector<Charge, 1> bans_;
  std::unique_ptr<Group> strikes_;
  std::atomic<std::size_t> unanswered_ = 0;
  std::function<void()> done_;
};

}  // namespace sluice::detail
