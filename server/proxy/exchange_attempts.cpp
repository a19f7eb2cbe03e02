// An exchange's attempts at the upstream: breaker, retries, and what stands in for a failure.
#include <utility>

#include <sluice/method.hpp>

#include "proxy/exchange.hpp"
#include "text/ascii.hpp"

namespace sluice::server {
namespace {

Duration retry_after_of(const ReplyHead& reply, const Outbound& outbound) {
  for (const Field& field : reply.fields) {
    if (detail::equals_ignoring_case(field.name, "Retry-After"))
      return outbound.read_retry_after(field.value).value_or(Duration());
  }
  return {};
}

Rejection upstream_failure(Reason reason) {
  return {.reason = reason,
          .message = reason == Reason::upstream_timeout ? "the upstream did not answer in time"
                                                        : "the upstream gave no valid reply",
          .trigger = Trigger::upstream};
}

}  // namespace

void Exchange::pause(Duration time) {
  call_.reset();
  pause_.emplace(context_.loop, time, task_);
  phase_ = Phase::pausing;
}

bool Exchange::end_pause() {
  if (!pause_->has_rung()) return false;
  forward();
  return true;
}

void Exchange::forward() {
  const Upstream* upstream = route_->upstream();
  if (upstream == nullptr) {
    fail({.reason = Reason::upstream_failed, .message = "no upstream is set for this path"});
    return;
  }
  if (!may_attempt()) return;
  const auto write = [this](Buffer& out, std::string_view authority) {
    write_request(out, authority);
  };
  call_.emplace(
      context_, task_, *upstream,
      UpstreamCall::Request{.method = head_.method, .repeatable = may_repeat(), .write = write});
  phase_ = Phase::awaiting_reply;
}

bool Exchange::may_repeat() const {
  return request_body_.done() && is_idempotent(request()) &&
         !(admission_.needs_finish() && route_->runs_once());
}

/// If not, the exchange has been paused or answered.
bool Exchange::may_attempt() {
  const Outbound* outbound = route_->outbound();
  if (outbound == nullptr) return true;
  if (!attempts_) attempts_.emplace(*outbound, CallOptions{.safe_to_repeat = may_repeat()});
  const Step step = attempts_->next();
  if (step.action == Step::Action::attempt) return true;
  if (step.action == Step::Action::wait) {
    pause(step.time);
  } else {
    fail({.reason = Reason::unavailable,
          .message = "The service is failing; try again later.",
          .retry_after = step.time,
          .trigger = Trigger::breaker});
  }
  return false;
}

bool Exchange::tries_again(AttemptResult result, Duration retry_after) {
  if (!attempts_) return false;
  attempts_->report(result, retry_after);
  const Step step = attempts_->next();
  if (step.action != Step::Action::wait || orphaned_) return false;
  pause(step.time);
  return true;
}

bool Exchange::replaces(const ReplyHead& reply) {
  if (reply.status < 500) return tries_again(AttemptResult::success);
  if (attempts_ && tries_again(AttemptResult::failed, retry_after_of(reply, *route_->outbound())))
    return true;
  const std::optional<HttpReply> fallback =
      route_->fallback(request(), *admission_.permit(), upstream_failure(Reason::upstream_failed));
  if (!fallback) return false;
  admission_.finish({.status = reply.status, .headers = reply.fields}, task_);
  answer(*fallback);
  return true;
}

void Exchange::fail_upstream() {
  const Reason reason = *call_->failure();
  const AttemptResult result = !call_->has_sent()                   ? AttemptResult::not_sent
                               : reason == Reason::upstream_timeout ? AttemptResult::timed_out
                                                                    : AttemptResult::failed;
  if (!tries_again(result)) fail(upstream_failure(reason));
}

void Exchange::fail(Rejection cause) {
  const std::optional<HttpReply> fallback =
      route_->fallback(request(), *admission_.permit(), cause);
  admission_.finish(
      {.status = cause.status(), .timed_out = cause.reason == Reason::upstream_timeout}, task_);
  fallback ? answer(*fallback) : refuse(std::move(cause));
}

}  // namespace sluice::server
