#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string_view>

#include <sluice/callers.hpp>
#include <sluice/error.hpp>

#include "guard/ruleset.hpp"
#include "thread/background.hpp"
#include "thread/signal.hpp"

namespace sluice::detail {

/// One operator's call: the rules that it began under, and blocking trips to their store.
class Errand {
 public:
  /// What `work(errand)` gives, or nothing if the store fails on the way.
  template <class Work>
  static auto run(const Engine& engine, Work work)
      -> std::optional<std::invoke_result_t<Work, Errand&>> {
    Errand errand(engine);
    try {
      return work(errand);
    } catch (const StoreFailed&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] const Ruleset& rules() const { return *rules_; }
  [[nodiscard]] Runtime& runtime() const { return *rules_->context->runtime; }

  void settle(Group& group) const {
    Signal settled;
    runtime().store->settle(group, [&settled] { settled.raise(); });
    settled.wait();
    if (is_failure(group.status)) throw StoreFailed();
  }

  /// The claim, after one action on it. With `holding`, that is whom it is of.
  [[nodiscard]] Claim act_on(Action action, const ClaimSpace& space, std::string_view key,
                             std::string_view holding = {}) const {
    Group group;
    group.action = action;
    group.claims.push_back({.space = &space,
                            .key = group.keep(key),
                            .record = group.keep(holding),
                            .is_forced = !holding.empty()});
    settle(group);
    return group.claims.front();
  }

  [[nodiscard]] std::optional<sluice::HeldLock> lock_at(const ClaimSpace& space,
                                                        std::string_view key) const;

 private:
  struct StoreFailed : std::exception {};

  explicit Errand(const Engine& engine) : rules_(EngineAccess::rules(engine)) {
    require_may_block();
    if (!rules_->context->runtime) throw ConfigError("", "no rules are in force; load some first");
  }

  std::shared_ptr<const Ruleset> rules_;
};

}  // namespace sluice::detail
