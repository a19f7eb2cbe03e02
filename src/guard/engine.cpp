#include <algorithm>
#include <cstdio>
#include <iterator>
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

namespace {

void log_to_standard_error(LogLevel level, std::string_view line) {
  std::fputs(
      fmt::format("sluice: {}{}\n", level == LogLevel::warning ? "warning: " : "", line).c_str(),
      stderr);
}

EngineOptions with_log(EngineOptions options) {
  if (!options.log) options.log = log_to_standard_error;
  return options;
}

std::shared_ptr<detail::Runtime> start_runtime(const EngineOptions& options) {
  const bool is_shared = !options.store.redis.empty();
  return std::make_shared<detail::Runtime>(
      detail::open_store(options),
      detail::Runtime::Options{is_shared, options.clock, is_shared ? nullptr : options.clock,
                               options.log, options.on_decision});
}

std::vector<BreakerMetrics> read_breakers(const Ruleset& rules) {
  std::vector<BreakerMetrics> breakers;
  const auto add = [&](const std::string& policy, const Ruleset::Exits& exits) {
    if (const auto& way = exits.destination; way && way->upstream.breaker)
      breakers.push_back({policy, way->upstream.url, way->outbound->breaker_state()});
  };
  add("", rules.exits);
  for (const Ruleset::Entry& entry : rules.policies) add(entry.plan->name, entry.exits);
  return breakers;
}

}  // namespace

struct Engine::Impl {
  explicit Impl(EngineOptions given) : base(with_log(std::move(given))), options(base) {
    detail::validate(base.store);
    ruleset = std::make_shared<Ruleset>(Rules{}, std::make_shared<Context>(base, nullptr), nullptr);
  }

  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  /// Guards may keep the store open until the process ends.
  ~Impl() {
    if (context) detail::save_state(*context->runtime->store);
  }

  [[nodiscard]] std::shared_ptr<const Ruleset> in_force() const {
    const std::lock_guard lock(ruleset_lock);
    return ruleset;
  }

  /// The store opens at its first use, so that a rule file can still choose it.
  std::shared_ptr<const Context> make_context(const EngineOptions& wanted) const {
    if (!context) return std::make_shared<Context>(wanted, start_runtime(wanted));
    if (wanted.store != options.store) {
      throw ConfigError("store", "another store is in use already; restart to change it");
    }
    return std::make_shared<Context>(wanted, context->runtime);
  }

  /// Under `mutex`.
  const std::shared_ptr<const Context>& opened_context() {
    if (!context) context = make_context(options);
    return context;
  }

  /// Once rules are in force this waits for no load, so an event loop may call it.
  std::shared_ptr<const Context> any_context() {
    if (auto loaded = in_force()->context; loaded->runtime) return loaded;
    const std::lock_guard lock(mutex);
    return opened_context();
  }

  const EngineOptions base;

  /// Guards `options`, `context` and `guards`, and orders loads.
  mutable std::mutex mutex;
  /// `base` under the rules in force.
  EngineOptions options;
  std::shared_ptr<const Context> context;
  detail::GuardSeries guards;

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
  auto plan = std::make_shared<const detail::Plan>(name, policy, impl_->opened_context());
  impl_->guards.add(plan->series);
  return Guard(std::move(plan));
}

Mutex Engine::mutex(std::string_view name, const MutexOptions& options) {
  const Lock rule{.name = std::string(name),
                  .lease = options.lease,
                  .max_hold = options.max_hold,
                  .naming = options.naming};
  detail::validate_name(name, detail::longest_lock_name);
  detail::validate(rule);
  const auto plan =
      std::make_shared<detail::Plan>(name, Policy{.lock = rule}, impl_->any_context());
  plan->lock.root = detail::lock_key(name, options.naming, options.values);
  plan->monitor = nullptr;
  return Mutex(plan);
}

Guard Engine::guard(std::string_view name) const {
  const std::shared_ptr<const Ruleset> rules = impl_->in_force();
  if (const Ruleset::Entry* entry = rules->find(name)) return Guard(entry->plan);
  throw ConfigError("policies",
                    fmt::format("there is no policy \"{}\"; load rules that declare it", name));
}

void Engine::load(const Rules& rules) {
  const std::lock_guard lock(impl_->mutex);
  detail::validate(rules, impl_->base);
  EngineOptions options = detail::overlay(impl_->base, rules);
  std::shared_ptr<const Ruleset> compiled =
      std::make_shared<Ruleset>(rules, impl_->make_context(options), impl_->in_force().get());
  // The last step that can fail.
  compiled->context->runtime->monitor.log.open(rules);
  impl_->options = std::move(options);
  impl_->context = compiled->context;
  const std::lock_guard swapping(impl_->ruleset_lock);
  impl_->ruleset.swap(compiled);
}

Route Engine::route(const HttpRequest& request) const {
  return Route(std::make_unique<Route::Impl>(impl_->in_force(), request));
}

std::shared_ptr<const Ruleset> detail::EngineAccess::rules(const Engine& engine) {
  return engine.impl_->in_force();
}

StoreStats Engine::stats() const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->context ? impl_->context->runtime->store->stats()
                        : StoreStats{.max_keys = impl_->options.store.max_keys};
}

Metrics Engine::metrics() const {
  using detail::EngineCells;
  Metrics metrics{.store = stats()};
  std::unique_lock lock(impl_->mutex);
  metrics.store_kind = impl_->options.store.redis.empty() ? "memory" : "redis";
  const std::shared_ptr<const Context> context = impl_->context;
  const std::shared_ptr<const Ruleset> rules = impl_->in_force();
  detail::SeriesList series;
  for (const Ruleset::Entry& entry : rules->policies) series.push_back(entry.plan->series);
  std::ranges::move(impl_->guards.list(), std::back_inserter(series));
  lock.unlock();

  const detail::Monitor* const monitor = context ? &context->runtime->monitor : nullptr;
  const std::vector<std::uint64_t> sums =
      monitor != nullptr ? monitor->totals.sums() : std::vector<std::uint64_t>(EngineCells::width);
  metrics.admitted = sums[EngineCells::admitted];
  metrics.refused = sums[EngineCells::refused];
  metrics.unmatched = sums[EngineCells::unmatched];
  metrics.decision_time = EngineCells::decision_time.read(sums);
  metrics.store_round_trip = EngineCells::round_trip.read(sums);
  metrics.log_lines_written = sums[EngineCells::log_written];
  metrics.log_lines_dropped = sums[EngineCells::log_dropped];
  metrics.policies = detail::read_policies(series);
  metrics.breakers = read_breakers(*rules);
  if (monitor != nullptr)
    metrics.most_refused = monitor->refused_callers.list(series, monitor->time.now());
  return metrics;
}

}  // namespace sluice
