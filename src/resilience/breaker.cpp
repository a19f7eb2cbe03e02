#include "resilience/breaker.hpp"

#include <algorithm>
#include <utility>

#include "kernel/reading.hpp"

namespace sluice::detail {
namespace {

constexpr double default_ratio = 0.5;

bool reaches(std::int64_t part, std::int64_t whole, double ratio) {
  // Dividing gives exactly the ratio as it was written, where multiplying may not.
  return part > 0 && static_cast<double>(part) / static_cast<double>(whole) >= ratio;
}

}  // namespace

CircuitBreaker::CircuitBreaker(const Breaker& settings, BreakerListener listener)
    : settings_(settings), listener_(std::move(listener)), window_(to_micros(settings.window)) {
  probes_.reserve(static_cast<std::size_t>(settings.probes));
}

CircuitBreaker::Entry CircuitBreaker::enter(Micros now) {
  std::unique_lock lock(mutex_);
  if (const auto pass = pass_if_closed()) return {.pass = pass};
  if (state() == BreakerState::half_open) return take_probe(now);
  if (now < open_until_) return {.retry_after = open_until_ - now};
  change(BreakerState::half_open, now);
  const Entry entry = take_probe(now);
  announce(lock);
  return entry;
}

CircuitBreaker::Entry CircuitBreaker::take_probe(Micros now) {
  std::erase_if(probes_, [now](const Probe& probe) { return probe.lapses <= now; });
  if (std::ssize(probes_) + probes_passed_ >= settings_.probes)
    return {.retry_after = probes_.front().lapses - now};
  const Duration timeout = settings_.probe_timeout.value_or(settings_.open_for);
  probes_.push_back({++probes_begun_, now + to_micros(timeout)});
  return {.pass = BreakerPass{phase_, probes_begun_}};
}

void CircuitBreaker::record(BreakerPass pass, Micros now, Micros latency, bool failed) {
  const bool slow = settings_.slow_call && latency > to_micros(*settings_.slow_call);
  const bool bad = failed || slow;
  if (pass.probe == 0) {
    window_.add(pass.phase, now, {.calls = 1, .failed = failed ? 1 : 0, .slow = slow ? 1 : 0});
    if (!bad && !awaits_calls_.load(std::memory_order_relaxed)) return;
  }

  std::unique_lock lock(mutex_);
  if (pass.phase != phase_) return;
  // A probe that has lapsed still counts, or a dependency slower than that could never recover.
  free_probe(pass);
  if (pass.probe == 0 ? should_open(now) : bad) {
    change(BreakerState::open, now);
  } else if (pass.probe != 0 && ++probes_passed_ == settings_.probes) {
    change(BreakerState::closed, now);
  } else {
    return;
  }
  announce(lock);
}

void CircuitBreaker::release(BreakerPass pass) {
  if (pass.probe == 0) return;
  const std::lock_guard lock(mutex_);
  free_probe(pass);
}

void CircuitBreaker::free_probe(BreakerPass pass) {
  std::erase_if(probes_, [pass](const Probe& probe) { return probe.number == pass.probe; });
}

bool CircuitBreaker::is_open_at(Micros time) {
  const std::lock_guard lock(mutex_);
  return state() == BreakerState::open && time < open_until_;
}

bool CircuitBreaker::should_open(Micros now) {
  const CallCounts seen = window_.total(now);
  if (settings_.failure_count && seen.failed >= *settings_.failure_count) return true;
  const bool by_ratio = settings_.failure_ratio || !settings_.failure_count;
  const bool reached = (by_ratio && reaches(seen.failed, seen.calls,
                                            settings_.failure_ratio.value_or(default_ratio))) ||
                       reaches(seen.slow, seen.calls, settings_.slow_ratio.value_or(default_ratio));
  if (awaits_calls_ != reached) awaits_calls_ = reached;
  return reached && seen.calls >= settings_.min_calls;
}

void CircuitBreaker::change(BreakerState state, Micros now) {
  const std::uint64_t phase = (phase_ / states + 1) * states + static_cast<std::uint64_t>(state);
  window_.reset(phase);
  awaits_calls_ = false;
  probes_.clear();
  probes_passed_ = 0;
  open_until_ = now + to_micros(settings_.open_for);
  phase_ = phase;
}

void CircuitBreaker::announce(std::unique_lock<std::mutex>& lock) const {
  const BreakerState entered = state();
  lock.unlock();
  if (listener_) listener_(entered);
}

}  // namespace sluice::detail
