#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include "kernel/pace.hpp"
#include "kernel/window.hpp"
#include "store/memory/table.hpp"

// A kernel joined to a table: the counts of one limit under one rule.
namespace sluice::detail {

template <class KernelRule>
class RuleTable;

/// A window's cells mean the same under any rule.
template <>
class RuleTable<WindowRule> final : public Table<Cells> {
 public:
  using Table::Table;

  std::uint32_t enrol(const WindowRule& rule) {
    serve_period(rule.per);
    return 0;
  }
  void adapt(Cells& /*cells*/, std::uint32_t /*rule_id*/, Micros /*now*/) {}
};

/// A bucket's debt is a time, so it is converted when another rule first meets it.
template <>
class RuleTable<PaceRule> final : public Table<PaceState> {
 public:
  using Table::Table;

  std::uint32_t enrol(const PaceRule& rule) {
    const std::lock_guard lock(mutex_);
    const auto id = static_cast<std::uint32_t>(std::ranges::find(rules_, rule) - rules_.begin());
    if (id == rules_.size()) rules_.push_back(rule);
    return id;
  }

  void adapt(PaceState& state, std::uint32_t rule_id, Micros now) {
    if (state.rule_id == rule_id) [[likely]] {
      return;
    }
    if (state.full_at >= now) convert_to(state, rule_id, now);
    state.rule_id = rule_id;
  }

 private:
  [[gnu::noinline]] void convert_to(PaceState& state, std::uint32_t rule_id, Micros now) {
    const std::lock_guard lock(mutex_);
    convert(state, rules_[state.rule_id], rules_[rule_id], now);
  }

  std::mutex mutex_;
  std::vector<PaceRule> rules_;
};

/// Calls that take a key need its stripe's lock, except `prefetch`.
template <class KernelRule>
class Counts {
 public:
  using State = typename KernelRule::State;

  Counts(const KernelRule& rule, std::shared_ptr<RuleTable<KernelRule>> table)
      : rule_(rule), table_(std::move(table)), rule_id_(table_->enrol(rule)) {}

  [[nodiscard]] const KernelRule& rule() const { return rule_; }
  void prefetch(Fingerprint key) const { table_->prefetch(key); }

  /// Writes nothing that a later decision could notice.
  [[nodiscard]] Reading look_at(Fingerprint key, std::int64_t cost, Micros now) const {
    return look_in(table_->find(key).state, cost, now);
  }

  /// Spends `cost` if it fits.
  Reading charge(Fingerprint key, std::int64_t cost, Micros now) const {
    const auto place = table_->find(key);
    const Reading reading = look_in(place.state, cost, now);
    if (!reading.fits) return reading;
    return spend(rule_, place.own ? *place.state : admit(key, now), cost, now);
  }

  void give_back(Fingerprint key, std::int64_t cost, Micros receipt, Micros now) const {
    State* state = table_->find(key).state;
    if (state == nullptr) return;
    table_->adapt(*state, rule_id_, now);
    refund(rule_, *state, cost, receipt, now);
    table_->lapse_sooner(key, now);
  }

  /// Records another store's reading, which includes `spent` permits of this node's.
  void mirror(Fingerprint key, const Reading& reading, std::int64_t spent, Micros now) const {
    if (reading.time == 0 && reading.amount == 0) return;
    const auto place = table_->find(key);
    State& state = place.own ? *place.state : admit(key, now);
    table_->adapt(state, rule_id_, now);
    follow(rule_, state, reading, spent, now);
  }

 private:
  Reading look_in(State* state, std::int64_t cost, Micros now) const {
    if (state == nullptr) return {.fits = true};
    table_->adapt(*state, rule_id_, now);
    return look(rule_, *state, cost, now);
  }

  State& admit(Fingerprint key, Micros now) const {
    State& state = table_->admit(key, now);
    table_->adapt(state, rule_id_, now);
    return state;
  }

  KernelRule rule_;
  std::shared_ptr<RuleTable<KernelRule>> table_;
  std::uint32_t rule_id_;
};

using AnyCounts = std::variant<Counts<PaceRule>, Counts<WindowRule>>;

}  // namespace sluice::detail
