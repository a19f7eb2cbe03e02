#include "guard/refusals.hpp"

#include <string>
#include <utility>

#include "guard/work_record.hpp"

namespace sluice::detail {
namespace {

using namespace std::string_view_literals;

std::string or_else(const std::string& message, std::string_view usual) {
  return message.empty() ? std::string(usual) : message;
}

void overwrite(std::string& text, std::string_view wanted) {
  if (text != wanted) text = wanted;
}

// Plain values, since a permit may be destroyed after the thread's own objects.
thread_local Rejection* spare_rejection = nullptr;
thread_local bool thread_has_ended = false;

struct SpareRejectionOwner {
  ~SpareRejectionOwner() {
    thread_has_ended = true;
    delete std::exchange(spare_rejection, nullptr);
  }
};

}  // namespace

[[gnu::noinline]] void Recycle::operator()(Rejection* rejection) const {
  if (spare_rejection != nullptr || thread_has_ended || rejection->replay) return delete rejection;
  thread_local const SpareRejectionOwner owner;
  spare_rejection = rejection;
}

[[gnu::noinline]] RejectionPtr boxed(Rejection&& rejection) {
  return RejectionPtr(new Rejection(std::move(rejection)));
}

Rejection forbidden() {
  return {.reason = Reason::forbidden, .message = "This caller is not allowed."};
}

Rejection store_unavailable() {
  return {.reason = Reason::unavailable,
          .message = "The service cannot check this request now; try again later."};
}

Rejection unauthorized(const Plan& plan, std::string_view cause, std::string_view app,
                       std::string_view detail) {
  plan.runtime().warn(fmt::format("{} {}", cause, plan.name), [&] {
    return fmt::format("policy {} refused a signature of app \"{}\" ({}): {}", plan.name, app,
                       cause, detail);
  });
  return {.reason = Reason::unauthorized,
          .message =
              or_else(plan.policy.signature->message, "The request's signature is not accepted."),
          .policy = plan.name};
}

Rejection overloaded(const Plan& plan) {
  const std::string given = plan.policy.concurrency ? plan.policy.concurrency->message : "";
  return {.reason = Reason::unavailable,
          .message = or_else(given, "The service is busy; try again later."),
          .policy = plan.name,
          .trigger = Trigger::overload};
}

RejectionPtr over_limit(const Order::ChargeSource& source, Micros wait) {
  const std::string& given = source.limit->given.message;
  RejectionPtr rejection(spare_rejection ? std::exchange(spare_rejection, nullptr) : new Rejection);
  rejection->reason = Reason::limited;
  overwrite(rejection->message, given.empty() ? "Too many requests; try again later."sv : given);
  rejection->retry_after = as_duration(wait);
  overwrite(rejection->policy, source.plan->name);
  overwrite(rejection->limit, source.limit->label);
  rejection->trigger = Trigger::limit;
  rejection->by_several_policies = false;
  return rejection;
}

Rejection claim_taken(const Order& order, std::size_t index) {
  const Claim& claim = order.group.claims[index];
  const Plan& plan = *order.claims[index].plan;
  const Role role = order.claims[index].role;
  if (role == Role::place) return overloaded(plan);
  if (role == Role::lock) {
    return {.reason = Reason::locked,
            .message = or_else(plan.policy.lock->message,
                               "This is locked by another request; try again later."),
            .policy = plan.name};
  }
  Rejection rejection = refuse_duplicate(order.group.view(claim.record), claim.found);
  rejection.policy = plan.name;
  if (role == Role::delivery && is_done(claim.found)) rejection.replay = "";
  if (role == Role::idempotent && rejection.reason == Reason::duplicate)
    rejection.message = or_else(plan.policy.idempotent->message, rejection.message);
  return rejection;
}

}  // namespace sluice::detail
