#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <sluice/engine.hpp>
#include <sluice/error.hpp>

#include "guard/plan.hpp"
#include "guard/ruleset.hpp"
#include "rules/validate.hpp"
#include "store/open.hpp"
#include "thread/spin_lock.hpp"

namespace sluice {

using detail::Context;
using detail::Ruleset;

struct Engine::Impl {
  explicit Impl(EngineOptions given) : base(std::move(given)), options(base) {
    detail::validate(base.store);
    ruleset = std::make_shared<Ruleset>(Rules{}, std::make_shared<Context>(base, nullptr));
  }

  [[nodiscard]] std::shared_ptr<const Ruleset> in_force() const {
    const std::lock_guard lock(ruleset_lock);
    return ruleset;
  }

  /// The store opens at its first use, so that a rule file can still choose it.
  std::shared_ptr<const Context> make_context(const EngineOptions& wanted) const {
    if (!context) return std::make_shared<Context>(wanted, detail::open_store(wanted));
    if (wanted.store != options.store) {
      throw ConfigError("store", "another store is in use already; restart to change it");
    }
    return std::make_shared<Context>(wanted, context->store);
  }

  const EngineOptions base;

  /// Guards `options` and `context`, and orders loads.
  mutable std::mutex mutex;
  /// `base` under the rules in force.
  EngineOptions options;
  std::shared_ptr<const Context> context;

  mutable detail::SpinLock ruleset_lock;
  std::shared_ptr<const Ruleset> ruleset;
};

Engine::Engine(EngineOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Guard Engine::guard(std::string_view name, const Policy& policy) {
  const std::lock_guard lock(impl_->mutex);
  detail::validate(name, policy, impl_->options);
  if (!impl_->context) impl_->context = impl_->make_context(impl_->options);
  return Guard(std::make_shared<detail::Plan>(name, policy, impl_->context));
}

Guard Engine::guard(std::string_view name) const {
  const std::shared_ptr<const Ruleset> rules = impl_->in_force();
  for (const Ruleset::Entry& entry : rules->policies) {
    if (entry.plan->name == name) return Guard(entry.plan);
  }
  throw ConfigError("policies",
                    fmt::format("there is no policy \"{}\"; load rules that declare it", name));
}

void Engine::load(const Rules& rules) {
  const std::lock_guard lock(impl_->mutex);
  detail::validate(rules, impl_->base);
  EngineOptions options = detail::overlay(impl_->base, rules);
  std::shared_ptr<const Ruleset> compiled =
      std::make_shared<Ruleset>(rules, impl_->make_context(options));
  impl_->options = std::move(options);
  impl_->context = compiled->context;
  const std::lock_guard swapping(impl_->ruleset_lock);
  impl_->ruleset.swap(compiled);
}

Route Engine::route(const HttpRequest& request) const {
  return Route(std::make_unique<Route::Impl>(impl_->in_force(), request));
}

StoreStats Engine::stats() const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->context ? impl_->context->store->stats()
                        : StoreStats{.max_keys = impl_->options.store.max_keys};
}

}  // namespace sluice
