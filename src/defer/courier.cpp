#include "defer/courier.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "defer/limit_keys.hpp"
#include "guard/driver.hpp"
#include "key/random_id.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;
using State = Deferred::State;

constexpr int parallel_deliveries = 8;
constexpr Duration poll_period = 100ms;
constexpr Duration retry_pause = 1s;

Backlog::Action settle(const auto& taken, State state, int status) {
  return {"settle", taken.id, taken.owner, std::string(to_string(state)), std::to_string(status)};
}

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

bool may_pass_later(const Rejection& rejection) {
  return rejection.trigger || rejection.reason == Reason::locked ||
         rejection.reason == Reason::unavailable;
}

}  // namespace

Courier::Courier(const Plan& plan, const Engine* engine, Backlog& backlog, const Seal& seal,
                 Deliver deliver)
    : plan_(plan),
      engine_(engine),
      backlog_(backlog),
      seal_(seal),
      deliver_(std::move(deliver)),
      working_(parallel_deliveries) {
  for (int i = 0; i < parallel_deliveries; ++i) threads_.emplace_back([this] { work(); });
  threads_.emplace_back([this] { renew_leases(); });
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

void Courier::renew_leases() {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, plan_.policy.defer->lease / 3, [this] { return stopped(); })) {
    for (const auto& [owner, id] : held_) backlog_.run({"renew", id, owner}, [](const auto&) {});
  }
}

void Courier::work() {
  while (const std::optional<Taken> taken = take()) {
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
    if (answer.number(0) > 0) warn(fmt::format("deferred calls expired: {}", answer.number(0)));
    if (answer.number(1) > 0)
      warn(fmt::format("deferred calls set aside, as their node is gone: {}", answer.number(1)));
    if (answer.parts.size() < 5) continue;
    const std::lock_guard lock(mutex_);
    held_[owner] = answer.parts[2];
    return Taken{answer.parts[2], owner, std::move(answer.parts[3]), answer.number(4) != 0};
  }
  return std::nullopt;
}

Backlog::Action Courier::set_aside(const Taken& taken, std::string_view cause) {
  warn(fmt::format("deferred call {} is set aside: {}", taken.id, cause));
  return settle(taken, State::set_aside, 0);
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
  Permit permit = route ? route->admit(*stored.call.http)
                        : admit_blocking({&alone, 1}, stored.call, Refunds::always);
  if (permit)
    return deliver(taken,
                   {taken.id, stored.call, stored.payload, permit, route ? &*route : nullptr});

  const Rejection& rejection = permit.rejection();
  if (rejection.reason == Reason::duplicate && taken.is_doubtful)
    return set_aside(taken, "an earlier attempt may hold its idempotency key");
  if (!may_pass_later(rejection)) return settle(taken, State::refused, rejection.status());
  if (rejection.trigger != Trigger::limit) return postpone(taken, retry_pause);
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
  if (repeats) return postpone(taken, retry_pause, {}, Doubt::may_be_done);
  if (result.outcome == Outcome::not_started) return postpone(taken, retry_pause);
  if (result.outcome == Outcome::unknown) return set_aside(taken, "its outcome is unknown");
  return settle(taken, result.outcome == Outcome::success ? State::delivered : State::failed,
                result.status);
}

}  // namespace sluice::detail
