#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <limits>
#include <memory>
#include <utility>

#include "kernel/reading.hpp"
#include "store/memory/budget.hpp"
#include "store/memory/change_log.hpp"
#include "store/memory/shard.hpp"
#include "store/memory/stripe.hpp"

namespace sluice::detail {

/// What the store needs of a table, whatever its states. Calls need the stripe's lock.
class AnyTable {
 public:
  virtual ~AnyTable() = default;
  /// One step of reclaiming a shard's lapsed keys.
  virtual void sweep(std::size_t stripe, Cursor& cursor, Micros now) = 0;
  [[nodiscard]] virtual bool holds_state(std::size_t stripe) const = 0;

  ChangeLog changes;
};

/// The states of one limit's keys. Calls that take a key need its stripe's lock, except `prefetch`.
///
/// A key for which the budget has no room is counted on one of a fixed set of overflow counters.
/// When room appears, a new key starts from its counter, since the spending there may be its own.
template <class State>
class Table : public AnyTable {
 public:
  using Value = State;
  using Overflow = std::array<State, 16>;

  /// Where a key's state is. Valid until the lock is released.
  struct Place {
    /// Null if the key has spent nothing.
    State* state = nullptr;
    /// False for an overflow counter.
    bool own = false;
  };

  explicit Table(std::shared_ptr<KeyBudget::Account> account) : account_(std::move(account)) {}

  /// Keeps states for as long as a rule of this period needs them. Thread-safe among readers.
  void serve_period(Micros per) {
    if (per > per_ && per_.exchange(per) != 0) changes.raise();
  }
  [[nodiscard]] Micros period() const { return per_; }

  /// For every change to a key's state, or to its overflow counter, that must outlast a restart.
  void touch(Fingerprint key) {
    if (changes.is_on()) changes.note(key, shards_[stripe_of(key)].size());
  }

  void prefetch(Fingerprint key) const { shards_[stripe_of(key)].prefetch(key); }

  [[nodiscard]] Place find(Fingerprint key) {
    if (State* state = shards_[stripe_of(key)].find(key)) [[likely]] {
      return {state, true};
    }
    return {overflow_counter(key), false};
  }

  /// The state in which to record spending by a key that has none of its own.
  State& admit(Fingerprint key, Micros now) {
    if (!reserve(key, now)) {
      Upkeep& upkeep = upkeep_[stripe_of(key)];
      if (!upkeep.overflow) upkeep.overflow = std::make_unique<Overflow>();
      account_->count_overflow();
      return *overflow_counter(key);
    }
    const State* shared = overflow_counter(key);
    return insert(key, shared ? summary(*shared) : State{}, now);
  }

  /// Takes room for a key from the budget, for `insert` or `unreserve`. Touches it.
  [[nodiscard]] bool reserve(Fingerprint key, Micros now) {
    touch(key);
    if (account_->try_take()) return true;
    Upkeep& upkeep = upkeep_[stripe_of(key)];
    if (now < upkeep.swept_at + sweep_pause || now < upkeep.next_lapse) return false;
    upkeep.swept_at = now;
    sweep_ahead(stripe_of(key), now);
    return account_->try_take();
  }
  void unreserve() { account_->give_back(1); }

  State& insert(Fingerprint key, State state, Micros now) {
    Shard<State>& shard = shards_[stripe_of(key)];
    if (!shard.has_room_for(shard.size() + 1) && !sweep_ahead(stripe_of(key), now))
      shard.resize(shard.size() + 1);
    lapse_sooner(key, now);
    return shard.insert(key, std::move(state));
  }

  /// Has the next sweep look at this key's shard, and touches the key.
  void lapse_sooner(Fingerprint key, Micros now) {
    touch(key);
    Micros& next_lapse = upkeep_[stripe_of(key)].next_lapse;
    next_lapse = std::min(next_lapse, now);
  }

  void sweep(std::size_t stripe, Cursor& cursor, Micros now) override {
    Shard<State>& shard = shards_[stripe];
    if (shard.is_moving()) return shard.move_slice();
    if (cursor.at == 0) {
      Upkeep& upkeep = upkeep_[stripe];
      const auto is_live = [&](const State& state) { return lapses_at(state, period()) > now; };
      if (upkeep.overflow && std::ranges::none_of(*upkeep.overflow, is_live))
        upkeep.overflow.reset();
      if (now < upkeep.next_lapse) {
        cursor.at = Cursor::end;
        return;
      }
      upkeep.next_lapse = never;
    }
    drop_lapsed_keys(stripe, cursor, now);
    if (cursor.is_done() && shard.is_sparse()) shard.resize(shard.size());
  }

  [[nodiscard]] bool holds_state(std::size_t stripe) const override {
    return shards_[stripe].size() > 0 || upkeep_[stripe].overflow;
  }

  [[nodiscard]] Shard<State>& shard(std::size_t stripe) { return shards_[stripe]; }
  [[nodiscard]] std::unique_ptr<Overflow>& overflow(std::size_t stripe) {
    return upkeep_[stripe].overflow;
  }

  /// Sets a key's state as it was saved, even if that takes the store past its bound.
  void restore(Fingerprint key, State state) {
    Shard<State>& shard = shards_[stripe_of(key)];
    upkeep_[stripe_of(key)].next_lapse = 0;
    if (State* found = shard.find(key)) {
      *found = std::move(state);
      return;
    }
    if (!shard.has_room_for(shard.size() + 1)) shard.resize(shard.size() + 1);
    account_->take();
    shard.insert(key, std::move(state));
  }

  void forget(std::size_t stripe) {
    account_->give_back(shards_[stripe].size());
    shards_[stripe].clear();
  }

 private:
  static constexpr Micros never = std::numeric_limits<Micros>::max();
  /// How often a request at the bound may sweep its shard for room.
  static constexpr Micros sweep_pause = 250'000;

  /// Apart from the shards, so that the words that every request reads stay dense.
  struct Upkeep {
    /// No key of the shard lapses before this.
    Micros next_lapse = never;
    Micros swept_at = -sweep_pause;
    Cursor ahead;
    std::unique_ptr<Overflow> overflow;
  };

  State* overflow_counter(Fingerprint key) {
    Overflow* overflow = upkeep_[stripe_of(key)].overflow.get();
    return overflow ? &(*overflow)[key % overflow->size()] : nullptr;
  }

  /// A request's own sweep of one slice, when it finds no room. Returns whether that paid.
  [[gnu::noinline]] bool sweep_ahead(std::size_t stripe, Micros now) {
    Cursor& ahead = upkeep_[stripe].ahead;
    if (ahead.is_done()) ahead = {};
    return drop_lapsed_keys(stripe, ahead, now);
  }

  /// Of one slice. Returns whether over a quarter of its keys had lapsed.
  bool drop_lapsed_keys(std::size_t stripe, Cursor& cursor, Micros now) {
    const Micros per = per_;
    Micros next_lapse = upkeep_[stripe].next_lapse;
    std::size_t live = 0;
    std::size_t lapsed = 0;
    shards_[stripe].filter_slice(cursor, [&](Fingerprint /*key*/, const State& state) {
      const Micros lapses = lapses_at(state, per);
      if (lapses > now) next_lapse = std::min(next_lapse, lapses);
      ++(lapses > now ? live : lapsed);
      return lapses > now;
    });
    upkeep_[stripe].next_lapse = next_lapse;
    if (lapsed > 0) account_->give_back(lapsed);
    return lapsed * 3 > live;
  }

  std::array<Shard<State>, stripe_count> shards_;
  std::array<Upkeep, stripe_count> upkeep_;
  std::shared_ptr<KeyBudget::Account> account_;
  std::atomic<Micros> per_ = 0;
};

}  // namespace sluice::detail
