#include "guard/settlement.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "guard/work_record.hpp"

namespace sluice::detail {
namespace {

/// Releases or completes claims until the store takes it, they have lapsed, or the engine is gone.
class Persistence : public std::enable_shared_from_this<Persistence> {
 public:
  Persistence(const Order& order, const Group& failed)
      : store_(order.claims.front().plan->runtime().store),
        runtime_(order.claims.front().plan->runtime().weak_from_this()),
        group_(group_like(failed, failed.action)) {
    constexpr Micros longest = 600'000'000;
    Micros lifetime = 0;
    for (const Order::ClaimSource& source : order.claims) {
      for (const PlannedClaim* kind :
           {&source.plan->once, &source.plan->idempotent, &source.plan->lock, &source.plan->place})
        spaces_.push_back(kind->space);
    }
    for (const Claim& claim : order.group.claims) lifetime = std::max(lifetime, claim.lifetime);
    for (const Claim& claim : failed.claims) {
      if (claim.venue == Venue::store) group_->claims.push_back(claim);
    }
    gives_up_at_ =
        order.claims.front().plan->runtime().scheduler.now() + std::min(lifetime, longest);
  }

  void try_later() {
    constexpr Micros pause = 100'000;
    const std::shared_ptr<Runtime> runtime = runtime_.lock();
    if (!runtime || group_->empty() || runtime->scheduler.now() >= gives_up_at_) return;
    runtime->scheduler.at(runtime->scheduler.now() + pause, [self = shared_from_this()] {
      self->store_->settle(*self->group_, [self] {
        if (is_failure(self->group_->status)) self->try_later();
      });
    });
  }

 private:
  std::shared_ptr<Store> store_;
  std::vector<std::shared_ptr<const ClaimSpace>> spaces_;
  std::weak_ptr<Runtime> runtime_;
  std::unique_ptr<Group> group_;
  Micros gives_up_at_ = 0;
};

/// Whether a call that ended so keeps what it was charged.
bool stays_charged(Counts counts, Ending ending) {
  if (ending.work == Outcome::not_started) return false;
  if (counts == Counts::all || ending.attempt == Outcome::unknown) return true;
  return ending.attempt == (counts == Counts::failures ? Outcome::failure : Outcome::success);
}

}  // namespace

std::unique_ptr<Group> group_like(const Group& group, Action action) {
  auto like = std::make_unique<Group>();
  like->action = action;
  like->text.append(group.text);
  return like;
}

[[gnu::noinline]] void release_doubtful(const Order& order) {
  const std::unique_ptr<Group> releases = group_like(order.group, Action::refund);
  for (std::size_t i = 0; i < order.claims.size(); ++i) {
    if (order.claims[i].role != Role::nonce)
      releases->claims.emplace_back(order.group.claims[i]).venue = Venue::store;
  }
  if (!releases->empty()) std::make_shared<Persistence>(order, *releases)->try_later();
}

Settlement::Settlement(Runtime& runtime, const Order& order,
                       const std::function<Ending(const Plan&)>& judge,
                       std::optional<std::string_view> reply, std::function<void()> done)
    : runtime_(runtime), order_(order), done_(std::move(done)) {
  const Plan* judged = nullptr;
  Ending ending;
  const auto ending_for = [&](const Plan* plan) {
    if (std::exchange(judged, plan) != plan) ending = judge(*plan);
    return ending;
  };
  // Claims first, so that work is recorded as done before its lock is released.
  for (std::size_t i = 0; i < order.claims.size(); ++i) {
    if (is_held(order, i)) settle_claim(i, ending_for(order.claims[i].plan), reply);
  }
  for (std::size_t i = 0; i < order.charges.size(); ++i) {
    if (order.charges[i].meters != nullptr) settle_charge(i, ending_for(order.charges[i].plan));
  }
}

Group& Settlement::group_for(Action action) {
  const auto found =
      std::ranges::find(groups_, action, [](const auto& group) { return group->action; });
  return found != groups_.end() ? **found : *groups_.emplace_back(group_like(order_.group, action));
}

void Settlement::settle_claim(std::size_t index, Ending ending,
                              std::optional<std::string_view> reply) {
  const auto& [plan, role, span] = order_.claims[index];
  if (role == Role::lock && ending.may_go_on) return;
  Claim claim = order_.group.claims[index];
  bool is_kept = role == Role::delivery && ending.is_received;
  if (role == Role::idempotent) {
    is_kept = ending.work == Outcome::failure ? plan->policy.idempotent->keep_on_failure
                                              : ending.work != Outcome::not_started;
  }
  if (!is_kept) return group_for(Action::refund).claims.push_back(std::move(claim));

  Group& group = group_for(Action::renew);
  const bool is_known = ending.work != Outcome::unknown;
  claim.record = group.keep(
      with_state(order_.group.view(claim.record), is_known ? WorkState::done : WorkState::unknown));
  // A duplicate that came while this call waited may be waiting still.
  claim.lifetime = std::max(span, order_.longest_wait);
  if (role == Role::idempotent && is_known && reply && plan->policy.idempotent->replay &&
      reply->size() <= plan->policy.idempotent->max_reply) {
    const std::size_t start = group.keep("+").offset;
    group.keep(*reply);
    claim.attachment = group.since(start);
  }
  group.claims.push_back(std::move(claim));
}

void Settlement::settle_charge(std::size_t index, Ending ending) {
  const Charge& charge = order_.group.charges[index];
  const auto& [plan, limit, meters] = order_.charges[index];
  if (charge.venue == Venue::waived) return;
  Charge settled{.meter = meters->settled.get(),
                 .subject = charge.subject,
                 .shard = charge.shard,
                 .cost = charge.cost,
                 .venue = charge.venue};
  if (limit->given.clear_on_success && order_.may_clear && ending.attempt == Outcome::success) {
    group_for(Action::clear).charges.push_back(charge);
    if (settled.meter != nullptr) group_for(Action::clear).charges.push_back(settled);
  } else if (!stays_charged(limit->given.counts, ending)) {
    // A dry run's charge that did not fit spent nothing.
    if (charge.reading.fits) group_for(Action::refund).charges.push_back(charge);
  } else if (settled.meter != nullptr && ending.attempt == Outcome::failure) {
    group_for(Action::spend).charges.push_back(settled);
    bans_.push_back(order_.group.charges[index + 1]);
  }
}

void Settlement::carry_out(Caller caller) {
  if (groups_.empty()) return done_();
  groups_.front()->is_awaited = caller == Caller::blocks && groups_.size() == 1;
  unanswered_ = groups_.size();
  const bool are_several = groups_.size() > 1;
  for (const auto& group : groups_) {
    group->is_corked = are_several;
    send(*group);
  }
  if (are_several) runtime_.store->flush();
}

void Settlement::send(Group& group) {
  runtime_.store->settle(group, [self = shared_from_this(), &group] { self->answered(group); });
}

void Settlement::answered(Group& group) {
  if (is_failure(group.status) && !group.claims.empty())
    std::make_shared<Persistence>(order_, group)->try_later();
  if (group.action == Action::spend && !is_failure(group.status)) ban_for(group);
  if (--unanswered_ == 0) done_();
}

void Settlement::ban_for(const Group& failures) {
  for (std::size_t i = 0; i < bans_.size(); ++i) {
    const Charge& charge = failures.charges[i];
    if (charge.venue == Venue::waived) continue;
    if (charge.reading.fits &&
        quota(charge.meter->spec().rule, charge.reading).remaining >= charge.cost)
      continue;
    if (!strikes_) strikes_ = group_like(failures, Action::strike);
    strikes_->charges.push_back(bans_[i]);
  }
  if (!strikes_) return;
  ++unanswered_;
  send(*strikes_);
}

}  // namespace sluice::detail
