#include "defer/courier.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "defer/limit_keys.hpp"
#include "guard/driver.hpp"
#include "guard/ruleset.hpp"
#include "key/random_id.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;
using State = Deferred::State;

constexpr std::size_t parallel_deliveries = 8;
constexpr Duration poll_period = 100ms;
constexpr Duration retry_pause = 1s;

Backlog::Action settle(const auto& taken, State state, int status) {
  return {"settle", taken.id, taken.owner, std::string(to_string(state)), std::to_string(status)};
}

/// Whether the attempt may have left a claim behind. Those that may are counted as tries.
enum class Doubt { none, may_be_done };

Backlog::Action postpone(const auto& taken, Duration wait, const LimitKeys::Key& key = {},
                         Doubt doubt = Doubt::none) {
  return {"postpone",
          taken.id,
          taken.owner,
          key.digest,
          milliseconds_text(key.spacing),
          milliseconds_text(wait),
          doubt == Doubt::none ? "0" : "1"};
}

Duration back_off(std::int64_t tries) {
  constexpr std::int64_t most_doublings = 6;
  return retry_pause * (1 << std::min(tries, most_doublings));
}

bool may_pass_later(const Rejection& rejection, Duration max_age) {
  if (rejection.reason == Reason::limited)
    return (rejection.trigger || rejection.retry_after > 0s) && rejection.retry_after < max_age;
  return rejection.reason == Reason::locked || rejection.reason == Reason::unavailable;
}

}  // namespace

Courier::Courier(const Plan& plan, const Engine* engine, Backlog& backlog, const Seal& seal,
                 Deliver deliver)
    : plan_(plan), engine_(engine), backlog_(backlog), seal_(seal), deliver_(std::move(deliver)) {
  const std::lock_guard lock(mutex_);
  add_worker();
}

Courier::~Courier() { stop(); }

void Courier::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

bool Courier::pause(Duration time) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, time, [this] { return stopping_ || std::exchange(has_news_, false); });
  return !stopping_;
}

void Courier::warn(const std::string& line) {
  plan_.runtime().warn("defer", [&] { return fmt::format("policy {}: {}", plan_.name, line); });
}

void Courier::log_undelivered(std::string_view id, std::string_view fate) {
  if (const LogSink& log = plan_.runtime().options.log)
    log(LogLevel::warning, fmt::format("policy {}: deferred call {} {}", plan_.name, id, fate));
}

void Courier::add_worker() {
  workers_.emplace_back([this] { work(); });
  ++working_;
}

/// Sees that the leases are renewed, and that a worker is left to poll.
void Courier::staff() {
  try {
    const std::lock_guard lock(mutex_);
    if (!renewer_.joinable()) renewer_ = std::jthread([this] { renew_leases(); });
    if (!stopping_ && held_.size() == workers_.size() && workers_.size() < parallel_deliveries)
      add_worker();
  } catch (const std::system_error& error) {
    warn(fmt::format("a thread cannot be started: {}", error.what()));
  }
}

void Courier::renew_leases() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, plan_.policy.defer->lease / 3, [this] { return stopped(); })) {
    for (const auto& [owner, id] : held_) backlog_.run({"renew", id, owner}, [](const auto&) {});
  }
}

void Courier::work() {
  while (const std::optional<Taken> taken = take()) {
    staff();
    const Backlog::Action ending = attempt(*taken);
    while (!backlog_.run(ending).fault.empty() && pause(poll_period)) {
    }
    const std::lock_guard lock(mutex_);
    held_.erase(taken->owner);
    has_news_ = true;
    changed_.notify_all();
  }
  const std::lock_guard lock(mutex_);
  --working_;
  changed_.notify_all();
}

std::optional<Courier::Taken> Courier::take() {
  const std::lock_guard polling(polling_);
  for (Duration wait{}; pause(wait); wait = poll_period) {
    const std::string owner = random_id();
    Backlog::Answer answer = backlog_.run({"take", owner});
    if (std::exchange(last_fault_, answer.fault).empty() && !answer.fault.empty())
      warn("the backlog cannot be read: " + answer.fault);
    if (answer.parts.size() < 2) continue;
    const auto log_each = [this](std::string_view ids, std::string_view fate) {
      for (ids = trim_blanks(ids); !ids.empty();) log_undelivered(take_until(ids, ' '), fate);
    };
    log_each(answer.parts[0], "has expired");
    log_each(answer.parts[1], "is set aside: its node is gone");
    if (answer.parts.size() < 6) continue;
    const std::lock_guard lock(mutex_);
    held_[owner] = answer.parts[2];
    return Taken{answer.parts[2], owner, std::move(answer.parts[3]), answer.number(4) != 0,
                 answer.number(5)};
  }
  return std::nullopt;
}

Backlog::Action Courier::set_aside(const Taken& taken, std::string_view cause, int status) {
  log_undelivered(taken.id, fmt::format("is set aside: {}{}", cause,
                                        status == 0 ? "" : fmt::format(" ({})", status)));
  return settle(taken, State::set_aside, status);
}

Backlog::Action Courier::attempt(const Taken& taken) {
  const std::optional<std::string> packed = seal_.open(taken.id, taken.sealed);
  if (!packed) return set_aside(taken, "no secret of this node decrypts it");
  const StoredCall stored(*packed);
  std::optional<Route> route;
  if (stored.entrance == Entrance::route) {
    if (engine_ == nullptr) return set_aside(taken, "it came by a route, and this node has none");
    route = engine_->route(*stored.call.http);
  }
  const Applied alone{.plan = &plan_};
  Permit permit = route
                      ? RouteAccess::admit(*route, *stored.call.http, Strikes::waived)
                      : admit_blocking({&alone, 1}, stored.call, Refunds::always, Strikes::waived);
  if (permit)
    return deliver(taken,
                   {taken.id, stored.call, stored.payload, permit, route ? &*route : nullptr});

  const Rejection& rejection = permit.rejection();
  if (rejection.reason == Reason::duplicate) {
    if (taken.is_doubtful)
      return set_aside(taken, "an earlier attempt may hold its idempotency key");
    log_undelivered(taken.id, "is refused as a duplicate");
    return settle(taken, State::refused, rejection.status());
  }
  if (!may_pass_later(rejection, plan_.policy.defer->max_age))
    return set_aside(taken, "it is no longer admitted", rejection.status());
  if (rejection.reason != Reason::limited) return postpone(taken, retry_pause);
  const std::optional<Applied> policy = route ? deferring_policy(*route, plan_.name) : alone;
  return postpone(taken, rejection.retry_after > 0s ? rejection.retry_after : retry_pause,
                  policy ? LimitKeys(*policy, stored.call).refusing(rejection) : LimitKeys::Key{});
}

Backlog::Action Courier::deliver(const Taken& taken, const Delivery& delivery) {
  DeliveryResult result{.outcome = Outcome::not_started};
  if (backlog_.run({"begin", taken.id, taken.owner}).number() == 1) {
    try {
      result = deliver_(delivery);
    } catch (...) {
      result.outcome = Outcome::unknown;
    }
  }
  const bool repeats = result.outcome == Outcome::unknown && plan_.policy.defer->repeat_safe;
  // As a failure, so that the repeat finds its idempotency key free.
  delivery.permit.finish(repeats ? Outcome::failure : result.outcome);
  const bool is_turned_away = result.outcome == Outcome::not_started && result.status != 0;
  if (is_turned_away && result.status == static_cast<int>(Reason::unauthorized))
    return set_aside(taken, "its credentials are not accepted", result.status);
  if (repeats || is_turned_away)
    return postpone(taken, back_off(taken.tries), {}, Doubt::may_be_done);
  if (result.outcome == Outcome::not_started) return postpone(taken, retry_pause);
  if (result.outcome == Outcome::unknown)
    return set_aside(taken, "its outcome is unknown", result.status);
  if (result.outcome == Outcome::failure) log_undelivered(taken.id, "has failed");
  return settle(taken, result.outcome == Outcome::success ? State::delivered : State::failed,
                result.status);
}

}  // namespace sluice::detail
