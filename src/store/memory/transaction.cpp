#include "store/memory/transaction.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <variant>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "store/key_list.hpp"
#include "store/memory/pass.hpp"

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
  /// Null if an earlier target holds the same.
  Stripe* stripe;
};

/// Holds the stripes of some targets, whose times it keeps from running backward.
class StripeLocks {
 public:
  StripeLocks(std::span<Target> targets, Micros now) : targets_(targets), now_(now) {
    for (Target& target : targets) {
      if (target.stripe->try_lock()) [[likely]] {
        now_ = target.stripe->advance(now_);
      } else if (!drop_if_held(targets, target)) {
        now_ = lock_in_order(targets, target, now_);
        return;
      }
    }
  }
  StripeLocks(const StripeLocks&) = delete;
  StripeLocks& operator=(const StripeLocks&) = delete;
  ~StripeLocks() {
    for (const Target& target : targets_) {
      if (target.stripe == nullptr) continue;
      target.stripe->advance(now_);
      target.stripe->unlock();
    }
  }

  [[nodiscard]] Micros now() const { return now_; }

 private:
  static bool drop_if_held(std::span<Target> targets, Target& target) {
    if (std::ranges::find(targets.data(), &target, target.stripe, &Target::stripe) == &target)
      return false;
    target.stripe = nullptr;
    return true;
  }

  /// A group waits only for stripes above all that it holds, so groups cannot deadlock.
  [[gnu::noinline]] static Micros lock_in_order(std::span<Target> targets, const Target& busy,
                                                Micros now) {
    boost::container::small_vector<Stripe*, 8> stripes;
    for (Target& target : targets) {
      if (target.stripe == nullptr || drop_if_held(targets, target)) continue;
      if (&target < &busy) target.stripe->unlock();
      stripes.push_back(target.stripe);
    }
    std::ranges::sort(stripes);
    for (Stripe* stripe : stripes) {
      stripe->lock();
      now = stripe->advance(now);
    }
    return now;
  }

  std::span<Target> targets_;
  Micros now_;
};

/// Fills in a target for each charge and then each claim, and begins to fetch their states.
void aim(MemoryCore& core, const Group& group, Target* target) {
  const auto add = [&](Fingerprint key) {
    target->key = key;
    target->stripe = &core.stripes[stripe_of(key)];
    __builtin_prefetch(target++->stripe, 1);
  };
  const Charge* previous = nullptr;
  Fingerprint key = 0;
  for (const Charge& charge : group.charges) {
    if (previous == nullptr || charge.subject != previous->subject)
      key = core.fingerprint(group.view(charge.subject));
    add(key);
    std::visit([&](const auto& tally) { tally.prefetch(key); }, tally_of(charge));
    previous = &charge;
  }
  for (const Claim& claim : group.claims) add(core.fingerprint(group.view(claim.key)));
}

/// A group whose stripes are held.
class Transaction {
 public:
  Transaction(MemoryCore& core, Group& group, Target* targets, Micros now)
      : core_(core), group_(group), targets_(targets), now_(now) {}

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

  void for_each_charge(const auto& step) {
    Target* target = targets_;
    for (Charge& charge : group_.charges) {
      std::visit([&](const auto& tally) { step(tally, charge, *target++); }, tally_of(charge));
    }
  }

  void for_each_claim(const auto& step) {
    const Target* target = targets_ + group_.charges.size();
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
      const Calendar* calendar = charge.meter->spec().calendar.get();
      const Reading spent = tally.spend_at(target.key, charge.cost, now_, target.own,
                                           calendar != nullptr ? closes_at(*calendar) : 0);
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

  [[nodiscard, gnu::noinline]] Micros closes_at(const Calendar& calendar) const {
    const Micros wall = wall_time(core_.clock.get());
    return now_ + calendar.closes_after(wall) - wall;
  }

  MemoryCore& core_;
  Group& group_;
  /// The charges' and then the claims'.
  Target* targets_;
  Micros now_;
};

[[gnu::noinline]] void list_locks(MemoryCore& core, Group& group) {
  Claim& claim = group.claims.front();
  std::vector<std::string> keys;
  const auto step = [&](std::size_t stripe, Cursor& cursor, Micros now) {
    if (keys.size() > max_listed) cursor.at = Cursor::end;
    if (!cursor.is_done())
      table_of(claim).list_locks(stripe, cursor, now, group.view(claim.key), keys);
  };
  pass_over_stripes(core, step, [] {});
  claim.fits = keys.size() <= max_listed;
  keys.resize(std::min(keys.size(), max_listed));
  for (const std::string& key : keys) append_listed(claim.found, key);
  group.status = GroupStatus::applied;
}

}  // namespace

[[gnu::flatten]] void transact(MemoryCore& core, Group& group) {
  if (group.action == Action::list) return list_locks(core, group);
  const std::size_t count = group.charges.size() + group.claims.size();
  std::array<Target, 16> few;
  const auto many = count > few.size() ? std::make_unique<Target[]>(count) : nullptr;
  Target* const targets = many ? many.get() : few.data();
  aim(core, group, targets);
  const StripeLocks locks({targets, count}, core.time.now());
  group.status = Transaction(core, group, targets, locks.now()).run();
}

}  // namespace sluice::detail
