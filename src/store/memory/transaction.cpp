#include "store/memory/transaction.hpp"

#include <algorithm>
#include <mutex>
#include <variant>

#include <boost/container/small_vector.hpp>

#include "store/key_list.hpp"

namespace sluice::detail {
namespace {

const AnyTally& tally_of(const Charge& charge) {
  return static_cast<const MemoryMeter*>(charge.meter)->tally;
}
ClaimTable& table_of(const Claim& claim) {
  return *static_cast<const MemorySpace*>(claim.space)->table;
}

/// Member by member, as copying a struct that was just written stalls the processor.
void record(Charge& charge, const Reading& reading) {
  charge.reading.fits = reading.fits;
  charge.reading.time = reading.time;
  charge.reading.amount = reading.amount;
}

/// Where one operation's state is.
struct Target {
  Fingerprint key;
  /// As `Tally::look_at` gave it.
  void* own;
};

class Transaction {
 public:
  Transaction(MemoryCore& core, Group& group) : core_(core), group_(group) {
    const Charge* previous = nullptr;
    for (const Charge& charge : group.charges) {
      const bool repeated = previous != nullptr && charge.subject == previous->subject;
      add(repeated ? targets_.back().key : core.fingerprint(group.view(charge.subject)));
      std::visit([&](const auto& tally) { tally.prefetch(targets_.back().key); }, tally_of(charge));
      previous = &charge;
    }
    for (const Claim& claim : group.claims) add(core.fingerprint(group.view(claim.key)));
    now_ = core.time.now();
    std::size_t locked = 0;
    while (locked < held_.size() && held_[locked]->try_lock()) ++locked;
    if (locked < held_.size()) lock_in_order(locked);
    for (Stripe* stripe : held_) now_ = stripe->advance(now_);
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    for (Stripe* stripe : held_) {
      stripe->advance(now_);
      stripe->unlock();
    }
  }

  GroupStatus run() {
    return group_.action == Action::spend || group_.action == Action::look ? decide() : amend();
  }

 private:
  [[gnu::noinline]] GroupStatus amend() {
    if (is_operators(group_.action)) return operate();
    for_each_charge([&](const auto& tally, Charge& charge, Target& target) {
      if (group_.action == Action::refund)
        tally.give_back(target.key, charge.cost, charge.receipt, now_);
      if (group_.action == Action::clear &&
          !is_banned(tally.look_at(target.key, 1, now_, target.own)))
        tally.clear(target.key, now_);
      if (group_.action == Action::strike) charge.reading = tally.ban(target.key, now_);
    });
    for_each_claim([&](Claim& claim, Fingerprint key) {
      if (claim.is_forced) return table_of(claim).force(key, group_, claim, now_);
      group_.action == Action::renew ? table_of(claim).renew(key, group_, claim, now_)
                                     : table_of(claim).release(key, claim, now_);
    });
    return GroupStatus::applied;
  }

  [[gnu::noinline]] GroupStatus operate() {
    for_each_charge([&](const auto& tally, Charge& charge, Target& target) {
      if (group_.action == Action::reset) tally.clear(target.key, now_);
      if (group_.action == Action::ban) return ban(tally, charge, target);
      charge.reading = tally.look_at(target.key, charge.cost, now_, target.own);
    });
    for_each_claim(
        [&](Claim& claim, Fingerprint key) { table_of(claim).inspect(key, claim, now_); });
    return GroupStatus::applied;
  }

  /// A ban on an overflow counter would fall on others too, so it first makes sure of a state of
  /// the key's own, by spending that is over in a microsecond.
  void ban(const auto& tally, Charge& charge, Target& target) {
    charge.reading = tally.look_at(target.key, charge.cost, now_, target.own);
    if (target.own == nullptr) {
      tally.mirror(target.key, {.time = 1}, 0, now_);
      charge.reading = tally.look_at(target.key, charge.cost, now_, target.own);
    }
    charge.reading = target.own != nullptr ? banned_for(group_.ban_length) : Reading{.fits = true};
    if (target.own != nullptr) tally.mirror(target.key, charge.reading, 0, now_);
  }

  void add(Fingerprint key) {
    targets_.emplace_back().key = key;
    Stripe* stripe = &core_.stripes[stripe_of(key)];
    if (std::ranges::find(held_, stripe) != held_.end()) return;
    __builtin_prefetch(stripe, 1);
    held_.push_back(stripe);
  }

  /// A group waits only for stripes above all that it holds, so groups cannot deadlock.
  [[gnu::noinline]] void lock_in_order(std::size_t locked) {
    while (locked > 0) held_[--locked]->unlock();
    std::ranges::sort(held_);
    for (Stripe* stripe : held_) stripe->lock();
  }

  void for_each_charge(const auto& step) {
    Target* target = targets_.data();
    for (Charge& charge : group_.charges) {
      std::visit([&](const auto& tally) { step(tally, charge, *target++); }, tally_of(charge));
    }
  }

  void for_each_claim(const auto& step) {
    const Target* target = targets_.data() + group_.charges.size();
    for (Claim& claim : group_.claims) step(claim, target++->key);
  }

  GroupStatus decide() {
    bool all_fit = true;
    for_each_charge([&](const auto& tally, Charge& charge, Target& target) {
      record(charge, tally.look_at(target.key, charge.cost, now_, target.own));
      all_fit &= !vetoes(charge);
    });
    if (!group_.claims.empty() && !take_claims(all_fit)) return GroupStatus::overloaded;
    if (!all_fit) return GroupStatus::refused;
    if (group_.action == Action::look) return GroupStatus::applied;
    for_each_charge([&](const auto& tally, Charge& charge, Target& target) {
      if (!charge.reading.fits) return;
      const Reading spent = tally.spend_at(target.key, charge.cost, now_, target.own,
                                           closes_at(charge.meter->spec()));
      record(charge, spent);
      charge.receipt = receipt(tally.rule(), spent, now_);
    });
    return GroupStatus::applied;
  }

  /// False if there is no room for them all, and none was taken.
  [[gnu::noinline]] bool take_claims(bool& all_fit) {
    for_each_claim([&](Claim& claim, Fingerprint key) {
      table_of(claim).look_at(key, claim, now_);
      all_fit &= claim.fits;
    });
    boost::container::small_vector<std::pair<Claim*, Fingerprint>, 4> reserved;
    bool has_room = true;
    for_each_claim([&](Claim& claim, Fingerprint key) {
      if (!claim.fits || (!all_fit && claim.space->spec().kind != ClaimKind::nonce)) return;
      has_room = has_room && table_of(claim).reserve(key, now_);
      if (has_room) reserved.emplace_back(&claim, key);
    });
    for (const auto& [claim, key] : reserved) {
      if (has_room && claim->space->spec().kind == ClaimKind::lock) claim->fence = next_fence();
      has_room ? table_of(*claim).take(key, group_, *claim, now_) : table_of(*claim).unreserve();
    }
    return has_room;
  }

  /// At least the date in microseconds, so that fences go on rising after a restart.
  std::int64_t next_fence() {
    const Micros wall = wall_time(core_.clock.get());
    std::int64_t last = core_.last_fence.load(std::memory_order_relaxed);
    while (!core_.last_fence.compare_exchange_weak(last, std::max(last + 1, wall))) {
    }
    return std::max(last + 1, wall);
  }

  [[nodiscard]] Micros closes_at(const MeterSpec& spec) const {
    if (!spec.calendar) return 0;
    const Micros wall = wall_time(core_.clock.get());
    return now_ + spec.calendar->closes_after(wall) - wall;
  }

  MemoryCore& core_;
  Group& group_;
  /// The charges' and then the claims'.
  boost::container::small_vector<Target, 8> targets_;
  boost::container::small_vector<Stripe*, 8> held_;
  Micros now_ = 0;
};

[[gnu::noinline]] void list_locks(MemoryCore& core, Group& group) {
  Claim& claim = group.claims.front();
  std::size_t count = 0;
  for (std::size_t index = 0; index < stripe_count && count <= max_listed; ++index) {
    std::vector<HeldLock> locks;
    {
      const Micros now = core.time.now();
      const std::lock_guard lock(core.stripes[index]);
      table_of(claim).list_locks(index, core.stripes[index].advance(now), SIZE_MAX, locks);
    }
    for (const HeldLock& held : locks) {
      if (held.key.starts_with(group.view(claim.key)) && ++count <= max_listed)
        append_listed(claim.found, held.key);
    }
  }
  claim.fits = count <= max_listed;
  group.status = GroupStatus::applied;
}

}  // namespace

[[gnu::flatten]] void transact(MemoryCore& core, Group& group) {
  if (group.action == Action::list) return list_locks(core, group);
  group.status = Transaction(core, group).run();
}

}  // namespace sluice::detail
