#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <boost/container/small_vector.hpp>
#include <sluice/permit.hpp>

#include "guard/ending.hpp"
#include "guard/order.hpp"
#include "guard/settlement.hpp"

namespace sluice::detail {

/// What an admitted call holds, from its admission until it is finished. It renews the claims
/// meanwhile, and keeps itself alive. `lost` is thread-safe; the rest is for one owner at a time.
class Holding : public std::enable_shared_from_this<Holding> {
 public:
  using Judge = std::function<Ending(const Plan&)>;

  /// For an order that the store has applied, having been asked at `asked_at`.
  [[nodiscard]] static HoldingPtr begin(Runtime& runtime, Order&& order, Micros asked_at);
  /// Settles what was held, as `judge` says of each policy before this returns, and then calls
  /// `done`.
  static void finish(HoldingPtr holding, const Judge& judge, std::optional<std::string_view> reply,
                     std::function<void()> done);
  /// The same, blocking unless this is a thread of the engine.
  static void finish(HoldingPtr holding, Outcome outcome, std::optional<std::string_view> reply);
  /// For one that is dropped unfinished.
  void abandon();

  Holding(Runtime& runtime, Order&& order, Micros asked_at);

  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] std::vector<Order::GateRequest>& gates() { return order_.gates; }
  /// Whether any outcome but `not_started` has something to settle.
  [[nodiscard]] bool needs_finish() const { return needs_finish_; }
  [[nodiscard]] bool lost() const;
  [[nodiscard]] Duration held_for() const;
  /// Notes that the caller's work begins.
  void hand_over();

 private:
  static void settle(HoldingPtr holding, const Judge& judge, std::optional<std::string_view> reply,
                     std::function<void()> done, Settlement::Caller caller);
  void schedule_renewal(Micros at);
  void renew();
  void renewed(const Group& group, Micros asked_at);
  [[nodiscard]] Micros lock_lifetime(std::size_t index, Micros now) const;
  void leave_gates(const Judge& judge);

  /// First, so that the store outlives the order.
  boost::container::small_vector<std::shared_ptr<const Plan>, 2> plans_;
  Runtime& runtime_;
  Order order_;
  std::shared_ptr<Holding> self_;
  bool needs_finish_ = false;
  /// How many exceptions were in flight when the work began, if it has.
  std::optional<int> exceptions_;

  Micros taken_at_;
  /// Zero if nothing needs renewing.
  Micros renewal_period_ = 0;
  /// By this node's clock, when the first lock may be another's. It only rises until it has passed.
  std::atomic<Micros> held_until_ = std::numeric_limits<Micros>::max();
  mutable std::atomic<bool> lost_ = false;

  std::mutex mutex_;
  Scheduler::Ticket renewal_{};
  bool is_renewing_ = false;
  bool is_finished_ = false;
  /// A settlement that waits for a renewal in flight, which could otherwise undo it.
  std::function<void()> after_renewal_;
};

/// The line in which calls wait for a place at this gate.
[[nodiscard]] inline std::string gate_line(const Order::GateRequest& request) {
  return "\n" + request.key;
}

}  // namespace sluice::detail
