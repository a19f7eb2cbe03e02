#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

#include <sluice/smooth_limiter.hpp>

#include "kernel/reading.hpp"
#include "resilience/smooth_pace.hpp"
#include "resilience/timers.hpp"
#include "rules/validate_resilience.hpp"
#include "thread/background.hpp"
#include "thread/spin_lock.hpp"
#include "time/steady_time.hpp"

namespace sluice {

using detail::Micros;

struct SmoothLimiter::Impl {
  struct Turn {
    Micros time;
    Duration wait;
  };

  Impl(double per_second, const SmoothOptions& options)
      : clock(options.clock.get()),
        time(options.clock),
        scheduler(detail::scheduler_for(options.clock)),
        rate(per_second),
        pace(per_second, detail::to_micros(options.warm_up.value_or(Duration::zero())),
             options.cold_factor, time.now()) {}

  std::optional<Turn> take(std::int64_t permits, Duration timeout) {
    if (permits < 1) throw std::invalid_argument("sluice: acquire at least one permit");
    Micros now = time.now();
    const std::lock_guard lock(spin);
    // A caller that was overtaken on its way to the lock must not see a wait that is over.
    now = latest = std::max(latest, now);
    if (detail::as_duration(pace.next_free() - now) > std::max(timeout, Duration::zero()))
      return std::nullopt;
    const Micros turn = pace.take(static_cast<double>(permits), now);
    return Turn{turn, detail::as_duration(turn - now)};
  }

  std::optional<Turn> take_and_sleep(std::int64_t permits, Duration timeout) {
    if (timeout > Duration::zero()) detail::require_may_block();
    const std::optional<Turn> turn = take(permits, timeout);
    if (turn && turn->wait > Duration::zero()) detail::sleep_until(turn->time, clock, *scheduler);
    return turn;
  }

  const Clock* const clock;
  const detail::SteadyTime time;
  const std::shared_ptr<detail::Scheduler> scheduler;
  detail::SpinLock spin;
  double rate;
  Micros latest = 0;
  detail::SmoothPace pace;
};

SmoothLimiter::SmoothLimiter(double per_second, const SmoothOptions& options) {
  detail::validate_rate(per_second);
  detail::validate(options);
  impl_ = std::make_unique<Impl>(per_second, options);
}

SmoothLimiter::SmoothLimiter(SmoothLimiter&&) noexcept = default;
SmoothLimiter& SmoothLimiter::operator=(SmoothLimiter&&) noexcept = default;
SmoothLimiter::~SmoothLimiter() = default;

Duration SmoothLimiter::acquire(std::int64_t permits) {
  return impl_->take_and_sleep(permits, Duration::max())->wait;
}

bool SmoothLimiter::try_acquire(std::int64_t permits, Duration timeout) {
  return impl_->take_and_sleep(permits, timeout).has_value();
}

Duration SmoothLimiter::reserve(std::int64_t permits) {
  return impl_->take(permits, Duration::max())->wait;
}

std::optional<Duration> SmoothLimiter::try_reserve(std::int64_t permits, Duration timeout) {
  const auto turn = impl_->take(permits, timeout);
  return turn ? std::optional(turn->wait) : std::nullopt;
}

void SmoothLimiter::acquire(std::int64_t permits, std::function<void()> done) {
  try_acquire(permits, Duration::max(), [done = std::move(done)](bool) { done(); });
}

void SmoothLimiter::try_acquire(std::int64_t permits, Duration timeout,
                                std::function<void(bool)> done) {
  const auto turn = impl_->take(permits, timeout);
  if (!turn || turn->wait == Duration::zero()) return done(turn.has_value());
  // The work keeps its scheduler alive.
  impl_->scheduler->at(turn->time,
                       [done = std::move(done), owner = impl_->scheduler] { done(true); });
}

void SmoothLimiter::set_rate(double per_second) {
  detail::validate_rate(per_second);
  const Micros now = impl_->time.now();
  const std::lock_guard lock(impl_->spin);
  impl_->latest = std::max(impl_->latest, now);
  impl_->pace.set_rate(per_second, impl_->latest);
  impl_->rate = per_second;
}

double SmoothLimiter::rate() const {
  const std::lock_guard lock(impl_->spin);
  return impl_->rate;
}

}  // namespace sluice
