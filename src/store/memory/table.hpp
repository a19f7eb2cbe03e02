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
#include "store/memory/shard.hpp"
#include "store/memory/stripe.hpp"

namespace sluice::detail {

/// What the store needs of a table, whatever its states.
class Sweepable {
 public:
  virtual ~Sweepable() = default;
  /// Reclaims the lapsed keys of one shard, under its lock. Returns whether it still holds any
  /// state.
  virtual bool sweep(std::size_t stripe, Micros now) = 0;
};

/// The states of one limit's keys. Calls that take a key need its stripe's lock, except `prefetch`.
///
/// A key for which the budget has no room is counted on one of a fixed set of overflow counters.
/// When room appears, a new key starts from its counter, since the spending there may be its own.
template <class State>
class Table : public Sweepable {
 public:
  /// Where a key's state is. Valid until the lock is released.
  struct Place {
    /// Null if the key has spent nothing.
    State* state = nullptr;
    /// False for an overflow counter.
    bool own = false;
  };

  explicit Table(std::shared_ptr<KeyBudget::Account> account) : account_(std::move(account)) {}

  /// Keeps states for as long as a rule of this period needs them. Thread-safe among readers.
  void serve_period(Micros per) { per_ = std::max(per_.load(), per); }

  void prefetch(Fingerprint key) const { shards_[stripe_of(key)].prefetch(key); }

  [[nodiscard]] Place find(Fingerprint key) {
    if (State* state = shards_[stripe_of(key)].find(key)) [[likely]] {
      return {state, true};
    }
    return {overflow_counter(key), false};
  }

  /// The state in which to record spending by a key that has none of its own.
  [[gnu::noinline]] State& admit(Fingerprint key, Micros now) {
    if (!reserve(key, now)) {
      Upkeep& upkeep = upkeep_[stripe_of(key)];
      if (!upkeep.overflow) upkeep.overflow = std::make_unique<Overflow>();
      account_->count_overflow();
      return *overflow_counter(key);
    }
    const State* shared = overflow_counter(key);
    return insert(key, shared ? summary(*shared) : State{}, now);
  }

  /// Takes room for a key from the budget, for `insert` or `unreserve`.
  [[nodiscard]] bool reserve(Fingerprint key, Micros now) {
    if (account_->try_take()) return true;
    if (now < upkeep_[stripe_of(key)].swept_at + sweep_pause) return false;
    sweep(stripe_of(key), now);
    return account_->try_take();
  }
  void unreserve() { account_->give_back(1); }

  State& insert(Fingerprint key, State state, Micros now) {
    Shard<State>& shard = shards_[stripe_of(key)];
    if (shard.crowded()) rebuild(stripe_of(key), now, 1);
    lapse_sooner(key, now);
    return shard.insert(key, std::move(state));
  }

  /// Has the next sweep look at this key's shard.
  void lapse_sooner(Fingerprint key, Micros now) {
    Micros& next_lapse = upkeep_[stripe_of(key)].next_lapse;
    next_lapse = std::min(next_lapse, now);
  }

  bool sweep(std::size_t stripe, Micros now) override {
    Upkeep& upkeep = upkeep_[stripe];
    if (upkeep.next_lapse <= now) rebuild(stripe, now, 0);
    const auto is_live = [&](const State& state) { return lapses(state) > now; };
    if (upkeep.overflow && std::ranges::none_of(*upkeep.overflow, is_live)) upkeep.overflow.reset();
    upkeep.swept_at = now;
    return shards_[stripe].size() > 0 || upkeep.overflow;
  }

 protected:
  Shard<State>& shard(std::size_t stripe) { return shards_[stripe]; }

 private:
  using Overflow = std::array<State, 16>;

  static constexpr Micros never = std::numeric_limits<Micros>::max();
  /// How often a request at the bound may sweep its shard for room.
  static constexpr Micros sweep_pause = 250'000;

  /// Apart from the shards, so that the words that every request reads stay dense.
  struct Upkeep {
    /// No key of the shard lapses before this.
    Micros next_lapse = never;
    Micros swept_at = -sweep_pause;
    std::unique_ptr<Overflow> overflow;
  };

  [[nodiscard]] Micros lapses(const State& state) const {
    return lapses_at(state, per_.load(std::memory_order_relaxed));
  }

  State* overflow_counter(Fingerprint key) {
    Overflow* overflow = upkeep_[stripe_of(key)].overflow.get();
    return overflow ? &(*overflow)[key % overflow->size()] : nullptr;
  }

  /// Drops lapsed keys, and resizes the shard for the rest and `extra` more.
  void rebuild(std::size_t stripe, Micros now, std::size_t extra) {
    Shard<State>& shard = shards_[stripe];
    const Micros per = per_;
    const auto is_live = [&](const State& state) { return lapses_at(state, per) > now; };
    std::size_t live = 0;
    Micros next_lapse = never;
    shard.for_each([&](const State& state) {
      if (!is_live(state)) return;
      ++live;
      next_lapse = std::min(next_lapse, lapses_at(state, per));
    });
    const std::size_t lapsed = shard.size() - live;
    if (lapsed + extra > 0) shard.rebuild(live + extra, is_live);
    upkeep_[stripe].next_lapse = next_lapse;
    account_->give_back(lapsed);
  }

  std::array<Shard<State>, stripe_count> shards_;
  std::array<Upkeep, stripe_count> upkeep_;
  std::shared_ptr<KeyBudget::Account> account_;
  std::atomic<Micros> per_ = 0;
};

}  // namespace sluice::detail
