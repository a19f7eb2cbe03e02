#include <chrono>
#include <mutex>
#include <variant>

#include <sluice/limiter.hpp>

#include "kernel/rule.hpp"
#include "rules/validate.hpp"
#include "store/memory/memory_store.hpp"

namespace sluice {
namespace {

using detail::Reading;
using detail::Rule;

Rule checked_rule(const Limit& limit) {
  detail::validate_plain(limit);
  return detail::make_rule(limit);
}

std::size_t checked_max_keys(const LimiterOptions& options) {
  detail::validate(StoreOptions{.max_keys = options.max_keys});
  return options.max_keys;
}

/// Whether the rule could ever grant this many at once.
bool is_possible(const auto& rule, std::int64_t permits) {
  return permits >= 1 && permits <= rule.most();
}

Decision decision(const Rule& rule, const Reading& reading, std::int64_t permits) {
  if (!std::visit([&](const auto& kind) { return is_possible(kind, permits); }, rule)) {
    return {.retry_after = Duration::max()};
  }
  const detail::Micros wait = reading.fits ? 0 : detail::wait(rule, reading, permits);
  return {reading.fits, std::chrono::microseconds(wait), detail::quota(rule, reading)};
}

}  // namespace

struct Limiter::Impl {
  Impl(const Limit& limit, const LimiterOptions& options)
      : rule(checked_rule(limit)), time(options.clock) {}

  [[gnu::noinline, gnu::flatten]] Reading charge(std::int64_t permits) {
    if (const auto* pace = std::get_if<detail::PaceRule>(&rule))
      return charge(*pace, bucket, permits);
    if (const auto* window = std::get_if<detail::WindowRule>(&rule))
      return charge(*window, cells, permits);
    return charge(*std::get_if<detail::WarmRule>(&rule), bucket, permits);
  }

  Reading charge(const auto& kind, auto& state, std::int64_t permits) {
    if (!is_possible(kind, permits)) return {};
    detail::Micros now = time.now();
    const std::lock_guard lock(stripe);
    now = stripe.advance(now);
    const Reading reading = look(kind, state, permits, now);
    return reading.fits ? spend(kind, state, permits, now) : reading;
  }

  /// Apart, so that the commonest call is compiled for its kernel and its cost.
  template <class Kind>
  [[gnu::noinline, gnu::flatten]] bool acquire_one(const Kind& kind, typename Kind::State& state) {
    return charge(kind, state, 1).fits;
  }

  Rule rule;
  detail::SteadyTime time;
  detail::WarmState bucket;
  detail::Cells cells;
  detail::Stripe stripe;
};

Limiter::Limiter(const Limit& limit, const LimiterOptions& options)
    : impl_(std::make_unique<Impl>(limit, options)) {}
Limiter::Limiter(Limiter&&) noexcept = default;
Limiter& Limiter::operator=(Limiter&&) noexcept = default;
Limiter::~Limiter() = default;

bool Limiter::try_acquire(std::int64_t permits) {
  if (permits == 1) {
    if (const auto* pace = std::get_if<detail::PaceRule>(&impl_->rule))
      return impl_->acquire_one(*pace, impl_->bucket);
    if (const auto* window = std::get_if<detail::WindowRule>(&impl_->rule))
      return impl_->acquire_one(*window, impl_->cells);
  }
  return impl_->charge(permits).fits;
}

Decision Limiter::decide(std::int64_t permits) {
  return decision(impl_->rule, impl_->charge(permits), permits);
}

struct KeyedLimiter::Impl {
  Impl(const Limit& limit, const LimiterOptions& options)
      : store(checked_max_keys(options), options.clock),
        rule(checked_rule(limit)),
        tally(store.tally({.policy = {}, .identity = {}, .rule = rule})) {}

  [[gnu::noinline, gnu::flatten]] Reading charge(std::string_view key, std::int64_t permits) {
    return std::visit(
        [&](const auto& kind) {
          return is_possible(kind.rule(), permits) ? store.charge(kind, key, permits) : Reading{};
        },
        tally);
  }

  /// Apart, so that the commonest call is compiled for its kernel and its cost.
  template <class Kind>
  [[gnu::noinline, gnu::flatten]] bool acquire_one(std::string_view key) {
    const auto& own = std::get<detail::Tally<Kind>>(tally);
    return is_possible(own.rule(), 1) && store.charge(own, key, 1).fits;
  }

  detail::MemoryStore store;
  Rule rule;
  detail::AnyTally tally;
};

KeyedLimiter::KeyedLimiter(const Limit& limit, const LimiterOptions& options)
    : impl_(std::make_unique<Impl>(limit, options)) {}
KeyedLimiter::KeyedLimiter(KeyedLimiter&&) noexcept = default;
KeyedLimiter& KeyedLimiter::operator=(KeyedLimiter&&) noexcept = default;
KeyedLimiter::~KeyedLimiter() = default;

bool KeyedLimiter::try_acquire(std::string_view key, std::int64_t permits) {
  if (permits == 1) {
    if (std::holds_alternative<detail::PaceRule>(impl_->rule))
      return impl_->acquire_one<detail::PaceRule>(key);
    if (std::holds_alternative<detail::WindowRule>(impl_->rule))
      return impl_->acquire_one<detail::WindowRule>(key);
  }
  return impl_->charge(key, permits).fits;
}

Decision KeyedLimiter::decide(std::string_view key, std::int64_t permits) {
  return decision(impl_->rule, impl_->charge(key, permits), permits);
}

StoreStats KeyedLimiter::stats() const { return impl_->store.stats(); }

}  // namespace sluice
