#include "guard/admission.hpp"

#include <algorithm>
#include <utility>

#include "guard/refusals.hpp"
#include "guard/settlement.hpp"

namespace sluice::detail {

using Need = Admission::Need;

namespace {

/// Whether its reading is one that the caller is held to.
bool binds(const Charge& charge) {
  return !charge.meter->spec().dry_run && charge.venue != Venue::waived;
}

}  // namespace

Need Admission::begin(std::span<const Applied> policies, const Call& call) {
  const Plan& first = *policies.front().plan;
  if (strikes_ == Strikes::counted) report_.open(first.monitor, first.context->keys, call);
  findings_.caller = report_.caller();
  return read(policies, call);
}

Need Admission::read(std::span<const Applied> policies, const Call& call) {
  findings_.remarks.clear();
  switch (read_call(policies, call, findings_, order_)) {
    case Intake::refused:
      stage_ = Stage::deciding;
      return Need::nothing;
    case Intake::needs_user:
      stage_ = Stage::reading;
      return Need::lookup;
    case Intake::needs_secret:
      stage_ = Stage::fetching_secret;
      return Need::store;
    case Intake::ordered:
    case Intake::unauthorized:
      break;
  }
  return ask();
}

Need Admission::answer(LookupAnswer answer) {
  if (answer.rejection) return refuse(std::move(*answer.rejection));
  findings_.user = std::move(answer.user);
  findings_.rejection.reset();
  order_ = Order();
  return Need::call;
}

Need Admission::advance() { return stage_ == Stage::deciding ? decide() : resume(); }

[[gnu::noinline]] Need Admission::resume() {
  switch (stage_) {
    case Stage::fetching_secret:
      return take_secret();
    case Stage::awaiting_claim:
      return ask();
    case Stage::banning:
      return answer_by_limits();
    case Stage::queueing:
      index_ = 0;
      return pass_gates();
    case Stage::at_gates:
      return pass_gates();
    case Stage::reading:
    case Stage::deciding:
    case Stage::undoing:
      break;
  }
  return Need::nothing;
}

Need Admission::give_up() {
  if (stage_ == Stage::awaiting_claim) return refuse(claim_taken(order_, index_));
  if (stage_ == Stage::at_gates) return refuse_late(boxed(overloaded(*awaited_)));
  const Order& order = holding_->order();
  report_.count_refusal(*order.charges[index_].limit,
                        order.group.view(order.group.charges[index_].subject));
  return refuse_late(over_limit(order.charges[index_], wake_at_ - runtime_->scheduler.now()));
}

void Admission::note_wait() const {
  report_.begin_wait(*awaited_);
  if (stage_ == Stage::queueing)
    report_.count(*holding_->order().charges[index_].limit, LimitCells::queued);
}

Permit Admission::permit(std::span<const Applied> policies) {
  Permit permit(quota_);
  if (findings_.rejection || holding_ || !findings_.remarks.empty()) complete(permit);
  report_.close(policies, permit, findings_.remarks);
  return permit;
}

[[gnu::noinline]] void Admission::complete(Permit& permit) {
  if (findings_.rejection) {
    permit.rejection_ = std::move(findings_.rejection);
    return;
  }
  if (!findings_.app.empty()) permit.app_ = std::move(findings_.app);
  for (const auto& [plan, limit, what] : findings_.remarks) {
    if (what == LimitCells::would_refuse)
      permit.dry_run_.push_back(plan->name + "/" + limit->label);
  }
  permit.fence_ = fence_;
  if (holding_) holding_->hand_over();
  permit.holding_ = std::move(holding_);
}

WaitingRoom::Wanted Admission::wanted() const {
  if (stage_ == Stage::at_gates) return {nullptr, gate_line(holding_->order().gates[index_])};
  const Claim& claim = order_.group.claims[index_];
  return {claim.space, std::string(order_.group.view(claim.key))};
}

Need Admission::refuse(Rejection&& rejection) {
  findings_.rejection = boxed(std::move(rejection));
  return Need::nothing;
}

Need Admission::refuse_late(RejectionPtr rejection) {
  findings_.rejection = std::move(rejection);
  quota_.reset();
  stage_ = Stage::undoing;
  return Need::undoing;
}

Need Admission::take_secret() {
  const Group& group = order_.group;
  if (is_failure(group.status)) return refuse(store_unavailable());
  const Claim& question = group.claims.front();
  const std::string app(group.view(question.record));
  runtime_->secrets.keep(app, question.found, runtime_->scheduler.now());
  findings_.secrets[app] = question.found;
  order_ = Order();
  return Need::call;
}

Need Admission::ask() {
  stage_ = Stage::deciding;
  if (order_.is_elaborate) asked_at_ = runtime_->scheduler.now();
  return order_.group.empty() ? decide_unasked() : Need::store;
}

[[gnu::noinline]] Need Admission::decide_unasked() {
  order_.group.status = GroupStatus::applied;
  return decide();
}

Need Admission::decide() {
  Group& group = order_.group;
  if (std::exchange(group.may_have_claimed, false)) release_doubtful(order_);
  if (group.status != GroupStatus::applied) return refuse_by_store();
  // A bad signature has its answer already, unless it has also run into a limit.
  return findings_.rejection ? Need::nothing : admit();
}

[[gnu::noinline]] Need Admission::refuse_by_store() {
  const Group& group = order_.group;
  if (is_failure(group.status))
    return findings_.rejection ? Need::nothing : refuse(store_unavailable());
  const auto taken = static_cast<std::size_t>(std::ranges::find(group.claims, false, &Claim::fits) -
                                              group.claims.begin());
  if (taken < group.claims.size() && order_.claims[taken].role == Role::nonce) {
    return refuse(unauthorized(*order_.claims[taken].plan, "replay", findings_.app,
                               "its nonce was used before"));
  }
  return std::ranges::any_of(group.charges, vetoes) ? refuse_by_limits() : refuse_by_claim(taken);
}

/// A limit that counts every call bans the key that it refuses.
Need Admission::refuse_by_limits() {
  if (strikes_ == Strikes::waived) return answer_by_limits();
  const auto& charges = order_.group.charges;
  for (std::size_t i = 1; i < charges.size(); ++i) {
    const Order::ChargeSource& source = order_.charges[i];
    if (source.meters != nullptr || source.limit->given.counts != Counts::all) continue;
    if (!charges[i].reading.fits || !vetoes(charges[i - 1])) continue;
    if (!bans_) bans_ = group_like(order_.group, Action::strike);
    bans_->charges.push_back(charges[i]);
  }
  if (!bans_) return answer_by_limits();
  stage_ = Stage::banning;
  return Need::store;
}

/// Answers for the limit with the longest wait, as only after that one would the call pass.
Need Admission::answer_by_limits() {
  auto& charges = order_.group.charges;
  if (bans_) {
    for (const Charge& ban : bans_->charges)
      std::ranges::find(charges, ban.meter, &Charge::meter)->reading = ban.reading;
  }
  std::size_t slowest = 0;
  Micros longest = -1;
  bool is_firm = false;
  for (std::size_t i = 0; i < charges.size(); ++i) {
    if (!vetoes(charges[i])) continue;
    is_firm |= is_banned(charges[i].reading) || order_.charges[i].meters == nullptr ||
               order_.charges[i].limit->given.counts != Counts::all;
    const Micros needed = wait(charges[i].meter->spec().rule, charges[i].reading, charges[i].cost);
    if (needed <= longest) continue;
    longest = needed;
    slowest = i;
  }
  report_.count_refusal(*order_.charges[slowest].limit,
                        order_.group.view(charges[slowest].subject));
  RejectionPtr rejection = over_limit(order_.charges[slowest], longest);
  for (std::size_t i = 0; i < charges.size(); ++i) {
    rejection->by_several_policies |=
        vetoes(charges[i]) && order_.charges[i].plan != order_.charges[slowest].plan;
  }
  // A bad signature's refusal is not to be softened either.
  if (is_firm || findings_.rejection) rejection->trigger.reset();
  const bool is_ban = order_.charges[slowest].meters == nullptr;
  const Charge& counted = charges[is_ban ? slowest - 1 : slowest];
  quota_ = quota(counted.meter->spec().rule, counted.reading);
  if (is_ban) quota_ = {quota_->limit, 0, rejection->retry_after, quota_->window};
  findings_.rejection = std::move(rejection);
  return Need::nothing;
}

/// A node that stalls after it has verified a replay may find the nonce forgotten by then.
std::optional<Rejection> Admission::refuse_if_stale(Order& order) const {
  const Duration until = std::exchange(order.fresh_until, Duration::max());
  if (until == Duration::max() || wall_time(runtime_->options.clock.get()) <= to_micros(until))
    return std::nullopt;
  return unauthorized(*order.claims.front().plan, "stale", findings_.app,
                      "it grew older than max_age before the store had taken its nonce");
}

Need Admission::refuse_by_claim(std::size_t index) {
  if (auto stale = refuse_if_stale(order_)) return refuse(std::move(*stale));
  const Order::ClaimSource source = order_.claims[index];
  const Micros now = runtime_->scheduler.now();
  if (!waiting_since_) waiting_since_ = asked_at_;
  const bool can_wait = source.role == Role::lock || source.role == Role::place;
  if (!can_wait || now - *waiting_since_ >= source.span) return refuse(claim_taken(order_, index));

  order_.longest_wait = std::max(order_.longest_wait, source.span);
  // Nothing was spent but the nonces, so the rest is asked for again, whole.
  wake_at_ = std::min(*waiting_since_ + source.span, now + order_.group.claims[index].time_left);
  for (; order_.claims.front().role == Role::nonce; --index) {
    order_.claims.erase(order_.claims.begin());
    order_.group.claims.erase(order_.group.claims.begin());
  }
  // Under another name, as a release of this attempt's claims may still be on its way.
  const Owner owner = next_owner();
  for (Claim& claim : order_.group.claims) claim.owner = owner;
  stage_ = Stage::awaiting_claim;
  awaited_ = source.plan;
  index_ = index;
  return Need::release;
}

[[gnu::noinline]] void Admission::note_dry_refusal(const Order::ChargeSource& source) {
  findings_.remarks.push_back({source.plan, source.limit, LimitCells::would_refuse});
}

Need Admission::admit() {
  const Charge* next = order_.group.charges.data();
  for (const Order::ChargeSource& source : order_.charges) {
    const Charge& charge = *next++;
    if (source.meters == nullptr) continue;
    // In an order that was applied, only a dry run may not fit.
    if (charge.reading.fits && (!source.limit->ban || next->reading.fits)) [[likely]] {
      report_.count(*source.limit, LimitCells::admitted);
    } else {
      note_dry_refusal(source);
    }
    if (!binds(charge)) continue;
    const auto [limit, remaining, reset, window] = quota(charge.meter->spec().rule, charge.reading);
    if (!quota_ || std::pair(remaining, -reset) < std::pair(quota_->remaining, -quota_->reset))
      quota_.emplace(limit, remaining, reset, window);
  }
  if (!order_.is_elaborate && (refunds_ == Refunds::if_holding || order_.charges.empty()))
    return Need::nothing;
  return hold();
}

[[gnu::noinline]] Need Admission::hold() {
  Micros longest_delay = 0;
  for (std::size_t i = 0; order_.is_elaborate && i < order_.charges.size(); ++i) {
    const Charge& charge = order_.group.charges[i];
    const auto& [plan, limit, meters] = order_.charges[i];
    if (meters == nullptr || !limit->given.max_wait || !binds(charge)) continue;
    const Micros needed = delay(charge.meter->spec().rule, charge.reading);
    if (needed <= longest_delay) continue;
    longest_delay = needed;
    awaited_ = plan;
    index_ = i;
  }
  for (const Claim& claim : order_.group.claims) fence_ = fence_ != 0 ? fence_ : claim.fence;
  std::optional<Rejection> stale = refuse_if_stale(order_);
  holding_ = Holding::begin(*runtime_, std::move(order_), asked_at_);
  if (stale) return refuse_late(boxed(std::move(*stale)));
  waiting_since_.reset();
  stage_ = Stage::queueing;
  if (longest_delay == 0) return resume();
  wake_at_ = runtime_->scheduler.now() + longest_delay;
  return Need::time;
}

Need Admission::pass_gates() {
  stage_ = Stage::at_gates;
  for (auto& gates = holding_->gates(); index_ < gates.size(); ++index_) {
    Order::GateRequest& request = gates[index_];
    const Plan& plan = *(awaited_ = request.plan);
    const Micros now = runtime_->scheduler.now();
    if (plan.shedder && !waiting_since_ && !plan.shedder->admit(now))
      return refuse_late(boxed(overloaded(plan)));
    if (!plan.gate) continue;
    request.entered_at = now;
    request.in_flight = plan.gate->enter(request.key, plan.cap);
    if (request.in_flight > 0) continue;
    if (!waiting_since_) waiting_since_ = now;
    wake_at_ = *waiting_since_ + to_micros(plan.policy.concurrency->wait);
    return now < wake_at_ ? Need::release : refuse_late(boxed(overloaded(plan)));
  }
  return Need::nothing;
}

}  // namespace sluice::detail
