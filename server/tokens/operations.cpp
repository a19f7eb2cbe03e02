#include "tokens/operations.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <string>
#include <utility>

#include <fmt/core.h>
#include <sluice/error.hpp>

#include "key/headers.hpp"
#include "text/sha256.hpp"
#include "tokens/block.hpp"
#include "tokens/calls.hpp"
#include "tokens/json_input.hpp"
#include "tokens/replies.hpp"

namespace sluice::server::tokens {
namespace {

constexpr Duration usual_term = std::chrono::seconds(10);

// No policy's name holds a line break, so these accounts are no policy's.
constexpr std::string_view locks_account = "\nlocks";
constexpr std::string_view requests_account = "\nrequests";

HttpReply reply_for(LeaseFault fault) {
  switch (fault) {
    case LeaseFault::full:
      return problem_reply(503,
                           "This node holds as many leases as it can; finish or release some, or "
                           "try again when they have lapsed.");
    case LeaseFault::stopping:
      return problem_reply(503, "This node is stopping; ask another.");
    case LeaseFault::undecided:
      return problem_reply(503, "This attempt is still being decided; send it again shortly.");
    case LeaseFault::elsewhere:
      return problem_reply(404,
                           "This is no lease of this node. Without Redis, only the node that gave "
                           "a lease knows it, and only until it restarts.");
    case LeaseFault::ended:
      return problem_reply(410, "This lease has lapsed, or was finished or released.");
    case LeaseFault::lost:
      break;
  }
  return problem_reply(410, "This lease's lock may now be another's; stop the work, and finish.");
}

/// Completes `told` with the lease, unless there is none.
HttpReply leased(JsonReply told, std::string_view id, const OrFault<Duration>& assured) {
  if (const auto* fault = std::get_if<LeaseFault>(&assured)) return reply_for(*fault);
  const auto time = std::chrono::floor<std::chrono::milliseconds>(std::get<Duration>(assured));
  return told.text("lease", id).time("lease_ms", time).done();
}

/// A decision that may end in a lease, for which room has been made.
class Opening {
 public:
  /// Nothing if the call has been answered instead.
  static std::optional<Opening> reserve(const Asked& asked, std::string_view account,
                                        const LeaseWish& wish, std::optional<LockTerms> lock) {
    const std::string attempt(
        wish.is_repeatable ? detail::bytes_of(detail::Sha256().add(asked.body).finish()) : "");
    if (asked.relay && wish.is_repeatable) asked.relay->listen();
    OrFault<Leases::Place> reserved = asked.leases->reserve(account, attempt);
    auto* const place = std::get_if<Leases::Place>(&reserved);
    if (place != nullptr && !place->told) return Opening(asked, std::move(place->id), wish, lock);
    asked.respond(place == nullptr
                      ? reply_for(std::get<LeaseFault>(reserved))
                      : leased(*place->told, place->id, asked.leases->renew(place->id)));
    return std::nullopt;
  }

  void conclude(Held held, JsonReply told) const {
    if (!held.permit.needs_finish()) {
      leases_->cancel(id_);
      return respond_(told.done());
    }
    const std::optional<LockTerms> lock = held.permit.fence() != 0 ? lock_ : std::nullopt;
    const Duration term = term_.value_or(lock ? std::min(usual_term, lock->lease) : usual_term);
    if (relay_) relay_->listen();
    const OrFault<Duration> assured = leases_->open(id_, std::move(held), term, lock, told);
    respond_(leased(std::move(told), id_, assured));
  }

 private:
  Opening(const Asked& asked, std::string id, const LeaseWish& wish, std::optional<LockTerms> lock)
      : leases_(asked.leases),
        relay_(asked.relay),
        respond_(std::move(asked.respond)),
        id_(std::move(id)),
        term_(wish.term),
        lock_(lock) {}

  std::shared_ptr<Leases> leases_;
  std::shared_ptr<Relay> relay_;
  Service::Respond respond_;
  std::string id_;
  std::optional<Duration> term_;
  std::optional<LockTerms> lock_;
};

AdmitCallback concluding(Opening opening) {
  return [opening = std::move(opening)](Permit permit) {
    JsonReply told(permit);
    if (!permit && permit.rejection().replay) told.bytes("replay", *permit.rejection().replay);
    opening.conclude({std::move(permit)}, std::move(told));
  };
}

const ServedPolicy& policy_named(const Asked& asked, std::string_view name) {
  if (const ServedPolicy* policy = asked.catalogue.find(name)) return *policy;
  throw BadCall(fmt::format("There is no policy {}; name one of the rule file's.", cited(name)));
}

HttpReply granting(const Permit& permit, std::int64_t granted) {
  JsonReply reply(permit);
  if (permit) reply.number("granted", granted);
  return reply.done();
}

void acquire(const Asked& asked) {
  const AcquireCall given(asked.body);
  const ServedPolicy& policy = policy_named(asked, given.policy);
  if (!policy.awaits_outcome.empty()) {
    throw BadCall(fmt::format("Policy {} has {}, which needs an outcome; call /v1/admit instead.",
                              cited(given.policy), policy.awaits_outcome));
  }
  if (given.up_to) {
    return acquire_block(policy, given.call, *given.up_to,
                         [respond = std::move(asked.respond)](const Permit& last, auto granted) {
                           respond(granting(last, granted));
                         });
  }
  policy.guard.admit(given.call, [respond = std::move(asked.respond), count = given.call.cost](
                                     const Permit& permit) { respond(granting(permit, count)); });
}

void admit_request(const Asked& asked, const HttpRequest& request, const LeaseWish& wish) {
  auto opening = Opening::reserve(asked, requests_account, wish, asked.catalogue.routed_lock());
  if (!opening) return;
  const auto route = std::make_shared<Route>(asked.engine.route(request));
  const std::string_view target = route->admitted_target(request.target);
  route->admit(request,
               [opening = std::move(*opening), route,
                origin = std::string(detail::find_header(request.headers, "Origin").text),
                other_target = std::string(target != request.target ? target : "")](Permit permit) {
                 JsonReply told(permit);
                 if (permit) {
                   std::string lines;
                   route->append_quota_headers(permit, origin, lines);
                   told.headers("response_headers", lines);
                   if (!other_target.empty()) told.text("target", other_target);
                 } else {
                   told.carried("response", route->refusal(permit, origin));
                 }
                 opening.conclude({std::move(permit), route}, std::move(told));
               });
}

void admit(const Asked& asked) {
  const AdmitCall given(asked.body);
  if (given.request) return admit_request(asked, *given.request, given.lease);
  const ServedPolicy& policy = policy_named(asked, given.policy);
  if (auto opening = Opening::reserve(asked, given.policy, given.lease, policy.lock))
    policy.guard.admit(given.call, concluding(std::move(*opening)));
}

Mutex mutex_for(Engine& engine, const LockCall& given) {
  try {
    return engine.mutex(given.name, given.options);
  } catch (const ConfigError& error) {
    throw BadCall(fmt::format("\"name\" is not one for a lock: {}.", error.problem()));
  }
}

void take_lock(const Asked& asked) {
  LockCall given(asked.body);
  // So that the caller can count on all of its term.
  given.options.lease = given.lease.term.value_or(usual_term) * 3 / 2;
  const Mutex mutex = mutex_for(asked.engine, given);
  const LockTerms terms{given.options.lease, given.options.max_hold};
  if (auto opening = Opening::reserve(asked, locks_account, given.lease, terms))
    mutex.admit(given.wait, concluding(std::move(*opening)));
}

/// The node to which a call on this lease must be relayed, if there is one.
std::optional<std::string_view> keeper_of(const Asked& asked, const std::string& id) {
  return asked.relay ? asked.leases->other_node_of(id) : std::nullopt;
}

/// Takes the time of the way there and back off what another node assures.
Service::Respond discounting(const std::string& id, Service::Respond respond) {
  return [id, respond = std::move(respond),
          asked_at = std::chrono::steady_clock::now()](HttpReply reply) {
    if (reply.status != 200) return respond(std::move(reply));
    simdjson::dom::parser parser;
    std::int64_t told = 0;
    if (parser.parse(reply.body)["lease_ms"].get(told) != simdjson::SUCCESS) told = 0;
    const Duration left =
        std::chrono::milliseconds(told) - (std::chrono::steady_clock::now() - asked_at);
    respond(leased({}, id, std::max(left, Duration::zero())));
  };
}

void renew(const Asked& asked) {
  const std::string id(LeaseCall(asked.body).lease);
  if (const auto node = keeper_of(asked, id)) {
    return asked.relay->ask(*node, asked.path, asked.body,
                            discounting(id, std::move(asked.respond)));
  }
  if (asked.relay) asked.relay->listen();
  asked.respond(leased({}, id, asked.leases->renew(id)));
}

/// `settle` is given what was held, and what to call once the store has answered.
void end_lease(const Asked& asked, const std::string& id, const auto& settle) {
  if (const auto node = keeper_of(asked, id))
    return asked.relay->ask(*node, asked.path, asked.body, std::move(asked.respond));
  OrFault<Held> taken = asked.leases->take(id);
  if (const auto* fault = std::get_if<LeaseFault>(&taken)) return asked.respond(reply_for(*fault));
  Held& held = std::get<Held>(taken);
  settle(held, [respond = std::move(asked.respond), lost = held.permit.lost()] {
    respond(JsonReply().raw("lost", lost ? "true" : "false").done());
  });
}

void finish(const Asked& asked) {
  const FinishCall given(asked.body);
  const std::string id(given.lease);
  if (given.response && asked.leases->lacks_route(id))
    throw BadCall(R"("response" is for the lease of a "request"; send an "outcome" instead.)");
  end_lease(asked, id, [&](Held& held, std::function<void()> done) {
    given.response ? held.route->finish(held.permit, *given.response, std::move(done))
                   : held.permit.finish(given.outcome, given.reply, std::move(done));
  });
}

void release(const Asked& asked) {
  end_lease(asked, std::string(LeaseCall(asked.body).lease),
            [](Held& held, std::function<void()> done) {
              held.permit.finish(Outcome::unknown, {}, std::move(done));
            });
}

}  // namespace

Operation operation_at(std::string_view path) {
  using Listed = std::pair<std::string_view, Operation>;
  static constexpr std::array<Listed, 6> operations{{{"/v1/acquire", acquire},
                                                     {"/v1/admit", admit},
                                                     {"/v1/lock", take_lock},
                                                     {"/v1/renew", renew},
                                                     {"/v1/finish", finish},
                                                     {"/v1/release", release}}};
  const auto* found = std::ranges::find(operations, path, &Listed::first);
  return found == operations.end() ? nullptr : found->second;
}

}  // namespace sluice::server::tokens
