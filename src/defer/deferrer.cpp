#include <algorithm>
#include <array>

#include <sluice/defer.hpp>
#include <sluice/error.hpp>

#include "defer/courier.hpp"
#include "defer/limit_keys.hpp"
#include "guard/driver.hpp"
#include "guard/owned_call.hpp"

namespace sluice {
namespace {

using namespace detail;
using namespace std::chrono_literals;

/// What a submission needs, which may outlive the deferrer.
struct Depot {
  Depot(const Plan& plan, const Defer& defer)
      : backlog(plan.context->store, plan.name, defer), seal(plan.name, defer) {}

  Backlog backlog;
  Seal seal;
};

/// One call on its way from the admission's answer to a place in the backlog.
class Submitting : public std::enable_shared_from_this<Submitting> {
 public:
  Submitting(std::shared_ptr<Depot> depot, Entrance entrance, const Applied& policy,
             const Call& call, std::string_view payload, std::function<void(Submission)> done)
      : depot_(std::move(depot)),
        entrance_(entrance),
        call_({&policy, 1}, call),
        payload_(payload),
        done_(std::move(done)) {}

  [[nodiscard]] AdmitCallback callback() {
    return [self = shared_from_this()](Permit permit) { self->decided(std::move(permit)); };
  }

 private:
  [[nodiscard]] const Plan& plan() const { return *call_.policies().front().plan; }
  void answer(std::string id = {}) { done_({std::move(*permit_), std::move(id)}); }

  /// A 429 would say that the call will not be made, and invite a second.
  void answer_in_doubt(const std::string& id) {
    done_({Permit({.reason = Reason::upstream_timeout,
                   .message = "The store did not answer, so this may be queued, as " + id,
                   .policy = plan().name})});
  }

  void decided(Permit permit) {
    permit_ = std::move(permit);
    if (!*permit_) {
      const Rejection& rejection = permit_->rejection();
      if (rejection.trigger != Trigger::limit || rejection.policy != plan().name ||
          rejection.by_several_policies || rejection.retry_after <= 0s ||
          rejection.retry_after >= plan().policy.defer->max_age)
        return answer();
    }
    keys_ = LimitKeys(call_.policies().front(), call_.call());
    if (keys_.keys.empty()) return answer();
    if (*permit_) return look_ahead();
    add(keys_.refusing(permit_->rejection()), permit_->rejection().retry_after);
  }

  /// A permit belongs to the calls that already wait for it, if there are any.
  void look_ahead() {
    Backlog::Action action{"ahead", keys_.line};
    for (const LimitKeys::Key& key : keys_.keys) action.push_back(key.digest);
    depot_->backlog.run(action, [self = shared_from_this()](const Backlog::Answer& ahead) {
      if (ahead.number() == 0) return self->answer();
      self->give_way(ahead.number() < 0 ? LimitKeys::Key{}
                                        : self->keys_.keys.at(ahead.number() - 1));
    });
  }

  void give_way(const LimitKeys::Key& key) {
    Permit admitted = std::exchange(*permit_, Permit({.message = "Earlier requests are waiting.",
                                                      .retry_after = 1s,
                                                      .policy = plan().name,
                                                      .limit = key.limit,
                                                      .trigger = Trigger::limit}));
    admitted.finish(Outcome::not_started, {},
                    [self = shared_from_this(), key] { self->add(key, 0s); });
  }

  void add(const LimitKeys::Key& key, Duration wait) {
    const std::string id = new_deferred_id();
    auto sealed = depot_->seal.close(id, pack_call(entrance_, call_.call(), payload_));
    if (!sealed) return answer();
    depot_->backlog.run({"add", id, std::move(*sealed), keys_.line, key.digest,
                         milliseconds_text(key.spacing), milliseconds_text(wait)},
                        [self = shared_from_this(), id](const Backlog::Answer& added) {
                          if (added.is_lost) return self->answer_in_doubt(id);
                          self->answer(added.number() == 1 ? id : "");
                        });
  }

  std::shared_ptr<Depot> depot_;
  Entrance entrance_;
  OwnedCall call_;
  std::string payload_;
  std::function<void(Submission)> done_;
  std::optional<Permit> permit_;
  LimitKeys keys_;
};

std::shared_ptr<Depot> open_depot(const Plan& plan) {
  if (plan.policy.defer) return std::make_shared<Depot>(plan, *plan.policy.defer);
  throw ConfigError("policies." + plan.name, "has no defer; add it, with a secret");
}

}  // namespace

struct Deferrer::Impl {
  Impl(const Guard& guard, const Engine* engine, Deliver deliver)
      : plan(guard.plan_),
        depot(open_depot(*plan)),
        courier(std::in_place, *plan, engine, depot->backlog, depot->seal, std::move(deliver)) {}
  ~Impl() {
    courier.reset();
    depot->backlog.close();
  }

  std::shared_ptr<const Plan> plan;
  std::shared_ptr<Depot> depot;
  std::optional<Courier> courier;
};

Deferrer::Deferrer(const Guard& guard, Deliver deliver)
    : impl_(std::make_unique<Impl>(guard, nullptr, std::move(deliver))) {}

Deferrer::Deferrer(const Engine& engine, std::string_view policy, Deliver deliver)
    : impl_(std::make_unique<Impl>(engine.guard(policy), &engine, std::move(deliver))) {}

Deferrer::~Deferrer() = default;

Submission Deferrer::submit(const Call& call, std::string_view payload) {
  auto submission =
      await_value<Submission>([&](auto done) { submit(call, payload, std::move(done)); });
  Admission::adopt(submission.permit);
  return submission;
}

void Deferrer::submit(const Call& call, std::string_view payload,
                      std::function<void(Submission)> done) {
  const Applied policy{.plan = impl_->plan.get()};
  const auto submitting = std::make_shared<Submitting>(impl_->depot, Entrance::guard, policy, call,
                                                       payload, std::move(done));
  admit_with_callback({&policy, 1}, call, submitting->callback(), Refunds::always);
}

bool Deferrer::covers(const Route& route, const HttpRequest& request) const {
  constexpr std::array<std::string_view, 4> reads{"GET", "HEAD", "OPTIONS", "TRACE"};
  return std::ranges::find(reads, request.method) == reads.end() &&
         deferring_policy(route, impl_->plan->name);
}

void Deferrer::submit(Route& route, const HttpRequest& request, std::string_view payload,
                      std::function<void(Submission)> done) {
  const std::optional<Applied> policy = deferring_policy(route, impl_->plan->name);
  if (!policy || !covers(route, request)) {
    return route.admit(request,
                       [done = std::move(done)](Permit permit) { done({std::move(permit)}); });
  }
  const auto submitting = std::make_shared<Submitting>(
      impl_->depot, Entrance::route, *policy, Call{.http = &request}, payload, std::move(done));
  route.admit(request, submitting->callback());
}

Deferrer::Found Deferrer::find(std::string_view id) {
  return await_value<Found>([&](auto done) { find(id, std::move(done)); });
}

void Deferrer::find(std::string_view id, std::function<void(Found)> done) {
  if (!is_deferred_id(id)) return done({.is_answered = true});
  impl_->depot->backlog.run(
      {"find", std::string(id)}, [done = std::move(done)](const Backlog::Answer& answer) {
        done({answer.fault.empty(),
              answer.parts.empty() ? std::nullopt : std::optional(Backlog::described(answer, 0))});
      });
}

void Deferrer::stop() { impl_->courier->stop(); }

bool Deferrer::stopped() const { return impl_->courier->stopped(); }

}  // namespace sluice
