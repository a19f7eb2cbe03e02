#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "kernel/rule.hpp"
#include "store/memory/table.hpp"

// A kernel joined to a table: the counts of one limit under one rule.
namespace sluice::detail {

/// A window's cells and a ban's end mean the same under any rule.
template <class KernelRule>
class RuleTable final : public Table<typename KernelRule::State> {
 public:
  using State = typename KernelRule::State;
  using Table<State>::Table;

  std::uint32_t enrol(const KernelRule& rule) {
    this->serve_period(rule.per);
    return 0;
  }
  void adapt(Fingerprint /*key*/, State& /*state*/, std::uint32_t /*rule_id*/, Micros /*now*/) {}
  static std::optional<Reading> overdrawn(const State& /*state*/, std::uint32_t /*rule_id*/,
                                          Micros /*now*/) {
    return std::nullopt;
  }
};

/// A bucket's debt is a time, so it is converted when another rule first meets it.
template <std::derived_from<PaceRule> KernelRule>
class RuleTable<KernelRule> final : public Table<typename KernelRule::State> {
 public:
  using Table<typename KernelRule::State>::Table;

  std::uint32_t enrol(const PaceRule& rule) {
    const std::lock_guard lock(mutex_);
    const auto id = static_cast<std::uint32_t>(std::ranges::find(rules_, rule) - rules_.begin());
    if (id == rules_.size()) rules_.push_back(rule);
    return id;
  }

  /// By `rule_id`.
  [[nodiscard]] std::vector<PaceRule> rules() {
    const std::lock_guard lock(mutex_);
    return rules_;
  }
  /// Before the table is used.
  void restore_rules(std::vector<PaceRule> rules) { rules_ = std::move(rules); }

  void adapt(Fingerprint key, PaceState& state, std::uint32_t rule_id, Micros now) {
    if (state.rule_id == rule_id) [[likely]] {
      return;
    }
    if (state.full_at >= now) convert_to(key, state, rule_id, now);
    state.rule_id = rule_id;
  }

  /// The refusal for a state that has an `overdraft`, and so is not yet to be adapted.
  std::optional<Reading> overdrawn(const PaceState& state, std::uint32_t rule_id, Micros now) {
    if (state.rule_id == rule_id) [[likely]] {
      return std::nullopt;
    }
    return state.full_at >= now ? refusal_by(state, rule_id, now) : std::nullopt;
  }

 private:
  [[gnu::noinline]] std::optional<Reading> refusal_by(const PaceState& state, std::uint32_t rule_id,
                                                      Micros now) {
    const std::lock_guard lock(mutex_);
    const PaceRule& rule = rules_[rule_id];
    const Micros time = overdraft(state, rules_[state.rule_id], rule, now);
    if (time == 0) return std::nullopt;
    if (is_banned(state, now)) return look(rule, state, 1, now);
    return Reading{false, rule.capacity.whole + time, rule.capacity.part};
  }

  [[gnu::noinline]] void convert_to(Fingerprint key, PaceState& state, std::uint32_t rule_id,
                                    Micros now) {
    this->touch(key);
    const std::lock_guard lock(mutex_);
    convert(state, rules_[state.rule_id], rules_[rule_id], now);
  }

  std::mutex mutex_;
  std::vector<PaceRule> rules_;
};

/// Calls that take a key need its stripe's lock, except `prefetch`.
template <class KernelRule>
class Tally {
 public:
  using State = typename KernelRule::State;
  static constexpr bool is_ban = std::same_as<KernelRule, BanRule>;

  Tally(const KernelRule& rule, std::shared_ptr<RuleTable<KernelRule>> table)
      : rule_(rule), table_(std::move(table)), rule_id_(table_->enrol(rule)) {}

  [[nodiscard]] const KernelRule& rule() const { return rule_; }
  void prefetch(Fingerprint key) const { table_->prefetch(key); }

  /// Writes nothing that a later decision could notice. `own` is set to the key's own state, if
  /// any.
  [[nodiscard]] Reading look_at(Fingerprint key, std::int64_t cost, Micros now, void*& own) const {
    const auto place = table_->find(key);
    own = place.own ? place.state : nullptr;
    if (place.state == nullptr) return {.fits = true};
    if (const auto refusal = table_->overdrawn(*place.state, rule_id_, now)) return *refusal;
    table_->adapt(key, *place.state, rule_id_, now);
    return look(rule_, *place.state, cost, now);
  }

  /// Follows a `look_at` that fits, under the same lock. `closes_at` is for a window on a calendar.
  Reading spend_at(Fingerprint key, std::int64_t cost, Micros now, void* own,
                   Micros closes_at = 0) const {
    if (is_ban) return {.fits = true};
    State& state = own != nullptr ? *static_cast<State*>(own) : state_for_new(key, cost, now);
    return spend_on(state, key, cost, now, closes_at);
  }

  /// Spends `cost` if it fits.
  Reading charge(Fingerprint key, std::int64_t cost, Micros now) const {
    const auto [state, own] = table_->find(key);
    if (state == nullptr) return spend_at(key, cost, now, nullptr);
    table_->adapt(key, *state, rule_id_, now);
    const Reading reading = look(rule_, *state, cost, now);
    if (!reading.fits) return reading;
    return own ? spend_on(*state, key, cost, now) : spend_at(key, cost, now, nullptr);
  }

  void give_back([[maybe_unused]] Fingerprint key, [[maybe_unused]] std::int64_t cost,
                 [[maybe_unused]] Micros receipt, [[maybe_unused]] Micros now) const {
    if constexpr (!is_ban) {
      State* state = table_->find(key).state;
      if (state == nullptr || table_->overdrawn(*state, rule_id_, now)) return;
      table_->adapt(key, *state, rule_id_, now);
      refund(rule_, *state, cost, receipt, now);
      table_->lapse_sooner(key, now);
    }
  }

  /// An overflow counter is left alone, as others' spending is on it too.
  void clear(Fingerprint key, Micros now) const {
    const auto place = table_->find(key);
    if (!place.own) return;
    *place.state = State{};
    table_->lapse_sooner(key, now);
  }

  Reading ban([[maybe_unused]] Fingerprint key, [[maybe_unused]] Micros now) const {
    if constexpr (is_ban) return strike(rule_, writable(key, now), now);
    return {};
  }

  /// Records another store's reading, which includes `spent` permits of this node's. Returns the
  /// receipt for those here.
  Micros mirror(Fingerprint key, const Reading& reading, std::int64_t spent, Micros now) const {
    if (reading.time == 0 && reading.amount == 0) return 0;
    State& state = writable(key, now);
    follow(rule_, state, reading, spent, now);
    if constexpr (std::same_as<KernelRule, WindowRule>) return state.newest().at;
    return receipt(rule_, reading, now);
  }

 private:
  Reading spend_on([[maybe_unused]] State& state, Fingerprint key,
                   [[maybe_unused]] std::int64_t cost, [[maybe_unused]] Micros now,
                   [[maybe_unused]] Micros closes_at = 0) const {
    Reading reading{.fits = true};
    if constexpr (std::same_as<KernelRule, WindowRule>) {
      reading = spend(rule_, state, cost, now, closes_at);
    } else if constexpr (!is_ban) {
      reading = spend(rule_, state, cost, now);
    }
    table_->touch(key);
    return {true, reading.time, reading.amount};
  }

  /// A call that queues on an overflow counter stays there, as its turn in a summary would be
  /// later.
  [[gnu::noinline]] State& state_for_new(Fingerprint key, [[maybe_unused]] std::int64_t cost,
                                         Micros now) const {
    if constexpr (std::same_as<KernelRule, WindowRule>) {
      State* shared = rule_.max_wait > 0 ? table_->find(key).state : nullptr;
      if (shared != nullptr && shared->total() + cost > rule_.count) return *shared;
    }
    return admit(key, now);
  }

  [[gnu::noinline]] State& admit(Fingerprint key, Micros now) const {
    State& state = table_->admit(key, now);
    table_->adapt(key, state, rule_id_, now);
    return state;
  }

  State& writable(Fingerprint key, Micros now) const {
    table_->touch(key);
    const auto place = table_->find(key);
    if (!place.own) return admit(key, now);
    table_->adapt(key, *place.state, rule_id_, now);
    return *place.state;
  }

  KernelRule rule_;
  std::shared_ptr<RuleTable<KernelRule>> table_;
  std::uint32_t rule_id_;
};

using AnyTally = std::variant<Tally<PaceRule>, Tally<WindowRule>, Tally<WarmRule>, Tally<BanRule>>;

}  // namespace sluice::detail
