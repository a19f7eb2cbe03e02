#pragma once

#include <memory>
#include <optional>
#include <span>

#include <sluice/permit.hpp>

#include "guard/holding.hpp"
#include "guard/intake.hpp"
#include "guard/order.hpp"
#include "guard/report.hpp"
#include "guard/waiting_room.hpp"

namespace sluice::detail {

/// The decision on one call, as a state machine that neither waits nor touches the store: each step
/// says what it needs next, and a driver fetches that. It borrows the plans, and nothing of the
/// call.
///
/// A driver's first steps are compiled as one function, so what a plain admission never reaches is
/// marked `noinline`, here and in the intake and the report.
class Admission {
 public:
  enum class Need {
    /// `read` the call again.
    call,
    /// Ask the lookup about `session()`, and hand over its answer.
    lookup,
    /// Have the store settle `group()`, and `advance`.
    store,
    /// `advance` when `wanted()` is released, or at `wake_at()`; or `give_up`.
    release,
    /// `advance` at `wake_at()`; or `give_up`.
    time,
    /// Finish `take_holding()` as not started, and `advance`.
    undoing,
    /// Take the `permit`.
    nothing,
  };

  /// Whether a permit can give its quota back even if it holds nothing else.
  enum class Refunds { if_holding, always };

  /// Whether a refusal may begin a ban, and the decision is reported: not for a call that has been
  /// decided before. A ban that is in force holds either way.
  enum class Strikes { counted, waived };

  Admission(Runtime& runtime, Refunds refunds, Strikes strikes = Strikes::counted)
      : runtime_(&runtime), refunds_(refunds), strikes_(strikes) {}

  /// The first `read`.
  Need begin(std::span<const Applied> policies, const Call& call);
  Need read(std::span<const Applied> policies, const Call& call);
  Need answer(LookupAnswer answer);
  Need advance();
  /// In place of a wait for which there is no room.
  Need give_up();
  /// Reports that a wait on account of `awaited()` begins.
  void note_wait() const;
  [[nodiscard]] Report& report() { return report_; }
  /// Reports the decision. Only the plans of `policies` are used.
  Permit permit(std::span<const Applied> policies);
  /// For a permit that was made on another thread than the one that will do its work.
  static void adopt(Permit& permit) {
    if (permit.holding_) permit.holding_->hand_over();
  }

  /// Whether the call must be kept, since `Need::call` may come.
  [[nodiscard]] bool may_read_again() const {
    return stage_ == Stage::reading || stage_ == Stage::fetching_secret;
  }
  [[nodiscard]] const Session& session() const { return *findings_.session; }
  [[nodiscard]] Group& group() { return stage_ == Stage::banning ? *bans_ : order_.group; }
  [[nodiscard]] WaitingRoom::Wanted wanted() const;
  [[nodiscard]] Micros wake_at() const { return wake_at_; }
  /// The policy on whose account it waits.
  [[nodiscard]] const Plan& awaited() const { return *awaited_; }
  [[nodiscard]] HoldingPtr take_holding() { return std::move(holding_); }

 private:
  enum class Stage {
    reading,
    fetching_secret,
    deciding,
    awaiting_claim,
    banning,
    queueing,
    at_gates,
    undoing
  };

  Need resume();
  Need ask();
  Need take_secret();
  Need decide();
  Need decide_unasked();
  Need refuse_by_store();
  Need refuse_by_limits();
  Need answer_by_limits();
  Need refuse_by_claim(std::size_t index);
  void note_dry_refusal(const Order::ChargeSource& source);
  Need admit();
  Need hold();
  Need pass_gates();
  Need refuse(Rejection&& rejection);
  [[nodiscard]] std::optional<Rejection> refuse_if_stale(Order& order) const;
  Need refuse_late(RejectionPtr rejection);
  /// Gives it all but its quota.
  void complete(Permit& permit);

  Runtime* runtime_;
  Refunds refunds_;
  Strikes strikes_;
  Stage stage_ = Stage::reading;
  Findings findings_;
  Report report_;
  /// Until `holding_` takes it.
  Order order_;
  std::unique_ptr<Group> bans_;
  HoldingPtr holding_;
  std::optional<Quota> quota_;
  std::int64_t fence_ = 0;

  /// When the store was last asked, and when the present kind of wait began.
  Micros asked_at_ = 0;
  std::optional<Micros> waiting_since_;
  Micros wake_at_ = 0;
  const Plan* awaited_ = nullptr;
  /// The claim, charge or gate that it waits for.
  std::size_t index_ = 0;
};

}  // namespace sluice::detail
