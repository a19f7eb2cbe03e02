#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sluice/route.hpp>

#include "guard/driver.hpp"
#include "guard/refusals.hpp"
#include "guard/report.hpp"
#include "guard/ruleset.hpp"
#include "guard/stored_reply.hpp"
#include "key/headers.hpp"

namespace sluice {
namespace {

using detail::Applied;
using detail::KeyStatus;
using detail::RouteMatch;
using detail::RouteMatches;
using detail::Ruleset;

using AppliedList = boost::container::small_vector<Applied, 4>;

Applied applied(const Ruleset& rules, const RouteMatch& match) {
  return {rules.policies[match.policy].plan.get(), {match.pattern, match.values}};
}

AppliedList policies_to_charge(const Ruleset& rules, const RouteMatches& matched) {
  AppliedList policies;
  if (matched.preflight) return policies;
  for (const RouteMatch& match : matched.matches) policies.push_back(applied(rules, match));
  return policies;
}

/// Null until rules are loaded.
detail::Monitor* monitor_of(const Ruleset& rules) {
  return rules.context->runtime ? &rules.context->runtime->monitor : nullptr;
}

/// Reports a refusal that comes before any admission.
Permit refused_early(const Ruleset& rules, const RouteMatches& matched, const Call& call,
                     Rejection rejection) {
  detail::Report report;
  report.open(monitor_of(rules), rules.context->keys, call);
  Permit permit(std::move(rejection));
  const AppliedList policies = policies_to_charge(rules, matched);
  report.close({policies.data(), policies.size()}, permit);
  return permit;
}

Permit passed_unmatched(const Ruleset& rules) {
  if (detail::Monitor* monitor = monitor_of(rules))
    monitor->totals.add(detail::EngineCells::unmatched);
  return Permit(std::nullopt);
}

/// Whether the policy cannot be applied to a request whose body is not read. A limit that only
/// presumes the method can: it counts the request under the missing value.
bool requires_body(const detail::Plan& plan, const RouteMatch& match) {
  if (!plan.needs_body || !match.presumed) return plan.needs_body;
  const auto reads_body = [](const auto& key) { return key && key->needs_body(); };
  return plan.verifier || reads_body(plan.idempotent.key) || reads_body(plan.lock.key) ||
         (plan.policy.idempotent && plan.policy.idempotent->replay) ||
         (plan.lists.deny &&
          std::ranges::any_of(plan.lists.deny->keys(), &detail::KeyExpression::needs_body));
}

std::string_view without_query(std::string_view target) {
  return target.substr(0, target.find('?'));
}

/// Reads one key as an admission would, and keeps the first rejection.
Explanation::Key explain_key(const Applied& policy, std::string use,
                             const detail::KeyExpression& expression, OnMissing on_missing,
                             detail::KeyReader& reader, std::optional<Rejection>& first) {
  Explanation::Key key{.limit = std::move(use), .expression = expression.text()};
  detail::KeyBuffer text;
  const auto read = [&] {
    key.notes.clear();
    return reader.append(expression, on_missing, policy.pattern, text, &key.notes);
  };
  std::optional<Rejection> rejection;
  KeyStatus status = read();
  if (status == KeyStatus::needs_lookup) {
    detail::LookupAnswer answer = detail::look_up_user(*policy.plan->context, reader.session());
    rejection = std::move(answer.rejection);
    reader.set_user(std::move(answer.user));
    if (!rejection) status = read();
  }
  if (status == KeyStatus::refused) rejection = reader.rejection();
  if (!first) first = std::move(rejection);
  key.value = fmt::to_string(text);
  return key;
}

}  // namespace

Route::Impl::Impl(std::shared_ptr<const Ruleset> in_force, const HttpRequest& request)
    : rules(std::move(in_force)),
      matched(rules->routes.match(request)),
      from_trusted_proxy(rules->context->keys.trusts(request.peer)) {}

bool Route::Impl::needs_body() const {
  if (matched.rejection || matched.preflight || body == detail::BodyState::too_large) return false;
  return matched.depends_on_body ||
         std::ranges::any_of(matched.matches, [&](const RouteMatch& match) {
           const detail::Plan& plan = *rules->policies[match.policy].plan;
           return plan.needs_body || plan.wants_body;
         });
}

std::optional<Rejection> Route::Impl::check_body_size(std::size_t bytes) {
  if (bytes <= rules->max_body || !needs_body()) return std::nullopt;
  if (auto rejection = refuse_if_body_is_required()) return rejection;
  body = detail::BodyState::too_large;
  return std::nullopt;
}

std::optional<Rejection> Route::Impl::refuse_if_body_is_required() const {
  if (std::ranges::none_of(matched.matches, [&](const RouteMatch& match) {
        return requires_body(plan(match), match);
      }))
    return std::nullopt;
  return Rejection{
      .reason = Reason::too_large,
      .message = fmt::format("The request body is over the limit of {} bytes (max_body).",
                             rules->max_body)};
}

std::optional<Rejection> Route::Impl::prepare(HttpRequest& request) {
  if (auto rejection = check_body_size(request.body.size())) return rejection;
  const bool is_unread = body == detail::BodyState::too_large;
  if (is_unread) request.body = {};
  if (matched.depends_on_body) matched = rules->routes.match(request, body);
  if (!is_unread || matched.rejection) return matched.rejection;
  // The body may overrule an argument in the query, which a caller could then vary at will.
  request.target = without_query(request.target);
  return refuse_if_body_is_required();
}

Route::Route(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Route::Route(Route&&) noexcept = default;
Route& Route::operator=(Route&&) noexcept = default;
Route::~Route() = default;

bool Route::needs_body() const { return impl_->needs_body(); }

std::optional<Rejection> Route::check_address(const HttpRequest& request) const {
  if (impl_->matched.preflight) return std::nullopt;
  const Call call{.http = &request};
  detail::KeyReader reader(impl_->rules->context->keys, call);
  for (const RouteMatch& match : impl_->matched.matches) {
    if (!impl_->plan(match).lists.refuses_address(reader)) continue;
    Rejection rejection = detail::forbidden();
    rejection.policy = impl_->plan(match).name;
    return refused_early(*impl_->rules, impl_->matched, call, std::move(rejection)).rejection();
  }
  return std::nullopt;
}

std::optional<Rejection> Route::check_body_size(std::size_t bytes) {
  std::optional<Rejection> rejection = impl_->check_body_size(bytes);
  if (!rejection) return std::nullopt;
  return refused_early(*impl_->rules, impl_->matched, {}, std::move(*rejection)).rejection();
}

Permit detail::RouteAccess::admit(Route& route, const HttpRequest& request, Strikes strikes,
                                  Refunds refunds) {
  Route::Impl& self = *route.impl_;
  HttpRequest read = request;
  if (auto rejection = self.prepare(read))
    return refused_early(*self.rules, self.matched, {.http = &read}, std::move(*rejection));
  const AppliedList policies = policies_to_charge(*self.rules, self.matched);
  if (policies.empty()) return passed_unmatched(*self.rules);
  return admit_blocking({policies.data(), policies.size()}, Call{.http = &read}, refunds, strikes);
}

Permit Route::admit(const HttpRequest& request) {
  return detail::RouteAccess::admit(*this, request, detail::Strikes::counted);
}

void Route::admit(const HttpRequest& request, AdmitCallback done) {
  HttpRequest read = request;
  if (auto rejection = impl_->prepare(read))
    return done(
        refused_early(*impl_->rules, impl_->matched, {.http = &read}, std::move(*rejection)));
  const AppliedList policies = policies_to_charge(*impl_->rules, impl_->matched);
  if (policies.empty()) return done(passed_unmatched(*impl_->rules));
  detail::admit_with_callback({policies.data(), policies.size()}, Call{.http = &read},
                              std::move(done), detail::Refunds::always);
}

Explanation Route::explain(const HttpRequest& request) {
  HttpRequest read = request;
  Explanation explanation{.rejection = impl_->prepare(read)};
  explanation.preflight = impl_->matched.preflight;
  const bool reads_keys = !explanation.rejection && !explanation.preflight;
  const Call call{.http = &read};
  detail::KeyReader reader(impl_->rules->context->keys, call);
  if (reads_keys && !impl_->matched.matches.empty()) {
    // Lists and signatures, as an admission would see them.
    const AppliedList policies = policies_to_charge(*impl_->rules, impl_->matched);
    detail::Findings findings;
    detail::Order order;
    (void)detail::read_call({policies.data(), policies.size()}, call, findings, order);
    if (findings.rejection) explanation.rejection = *findings.rejection;
    reader.set_app(findings.app);
  }
  auto client = reader.explain_client();
  explanation.client_address = std::move(client.address);
  explanation.client_reason = std::move(client.reason);
  for (const RouteMatch& match : impl_->matched.matches) {
    const Applied policy = applied(*impl_->rules, match);
    explanation.matches.push_back({policy.plan->name, std::string(match.pattern)});
    if (!reads_keys) continue;
    const auto add = [&](std::string use, const detail::KeyExpression& key, OnMissing on_missing) {
      explanation.matches.back().keys.push_back(
          explain_key(policy, std::move(use), key, on_missing, reader, explanation.rejection));
    };
    const detail::Plan& plan = *policy.plan;
    for (const detail::PlannedLimit& limit : plan.limits)
      add(limit.description, limit.key, limit.given.on_missing);
    if (plan.idempotent.key) add("idempotent", *plan.idempotent.key, OnMissing::reject);
    if (plan.lock.key) add("lock", *plan.lock.key, OnMissing::reject);
    if (plan.place.key) add("concurrency", *plan.place.key, OnMissing::per_address);
  }
  return explanation;
}

std::string_view Route::admitted_target(std::string_view target) const {
  const auto protects = [&](const RouteMatch& match) {
    const detail::Plan& plan = impl_->plan(match);
    return !plan.limits.empty() || plan.is_elaborate || !plan.lists.empty();
  };
  const RouteMatches& matched = impl_->matched;
  return matched.preflight && std::ranges::any_of(matched.matches, protects) ? without_query(target)
                                                                             : target;
}

bool Route::runs_once() const {
  return std::ranges::any_of(impl_->matched.matches, [&](const RouteMatch& match) {
    return impl_->plan(match).policy.idempotent || impl_->plan(match).verifier;
  });
}

std::size_t Route::wanted_reply_bytes() const {
  constexpr std::size_t longest_json = std::size_t{256} << 10;
  std::size_t wanted = 0;
  for (const RouteMatch& match : impl_->matched.matches) {
    const Policy& policy = impl_->rules->policies[match.policy].plan->policy;
    if (policy.idempotent && policy.idempotent->replay)
      wanted = std::max(wanted, policy.idempotent->max_reply);
    if (policy.failure && !policy.failure->json.empty()) wanted = std::max(wanted, longest_json);
  }
  return wanted;
}

void Route::finish(Permit& permit, const HttpResponse& response, std::function<void()> done) const {
  if (!permit.needs_finish()) return done();
  for (const RouteMatch& match : impl_->matched.matches) {
    const detail::Plan& plan = impl_->plan(match);
    if (!plan.policy.lock || !permit.lost()) continue;
    plan.runtime().warn("lost " + plan.name, [&] {
      return fmt::format("a request under policy {} lost a lock's lease while it ran (fence {})",
                         plan.name, permit.fence());
    });
  }
  const std::optional<std::string> stored =
      wanted_reply_bytes() > 0 ? detail::store_reply(response) : std::nullopt;
  const auto judge = [&](const detail::Plan& plan) {
    return detail::ending_of(response, plan.policy.failure);
  };
  detail::Holding::finish(permit.take_holding(), judge, stored, std::move(done));
}

HttpReply Route::refusal(const Permit& permit, std::string_view origin) const {
  // A webhook's sender reads only the status, and would take an envelope's 200 for a delivery.
  const bool is_webhook = std::ranges::any_of(impl_->matched.matches, [&](const RouteMatch& match) {
    const auto& verifier = impl_->rules->policies[match.policy].plan->verifier;
    return verifier && verifier->redelivers();
  });
  return impl_->rules->replies.refusal(
      permit, is_webhook ? nullptr : impl_->most_specific(&Ruleset::Exits::envelope), origin);
}

void Route::append_cors_headers(std::string_view origin, std::string& headers) const {
  impl_->rules->replies.append_cors(origin, headers);
}

void Route::append_quota_headers(const Permit& permit, std::string_view origin,
                                 std::string& headers) const {
  impl_->rules->replies.append_admitted(permit, origin, headers);
}

std::optional<HttpReply> Route::fallback(const HttpRequest& request, const Permit& permit,
                                         const Rejection& cause) const {
  const auto* fallback = impl_->most_specific(&Ruleset::Exits::fallback);
  if (fallback == nullptr || !cause.trigger) return std::nullopt;
  std::optional<HttpReply> reply = fallback->answer(request, permit.app(), *cause.trigger);
  if (!reply) return reply;
  impl_->rules->replies.complete_fallback(*reply, permit, cause,
                                          detail::find_header(request.headers, "Origin").text);
  for (const RouteMatch& match : impl_->matched.matches) {
    const auto& [plan, exits] = impl_->rules->policies[match.policy];
    if (exits.fallback && &*exits.fallback == fallback)
      plan->counters->add(detail::PolicyCells::fallback(*cause.trigger));
  }
  return reply;
}

std::size_t Route::remembered_reply_bytes() const {
  const auto* fallback = impl_->most_specific(&Ruleset::Exits::fallback);
  return fallback != nullptr && fallback->remembers() ? detail::LastGood::max_body : 0;
}

void Route::remember(const HttpRequest& request, const Permit& permit,
                     const HttpResponse& response) const {
  for (const RouteMatch& match : impl_->matched.matches) {
    if (detail::may_hide_failure(response, impl_->plan(match).policy.failure)) return;
  }
  if (const auto* fallback = impl_->most_specific(&Ruleset::Exits::fallback))
    fallback->remember(request, permit.app(), response);
}

const Upstream* Route::upstream() const {
  const auto* destination = impl_->most_specific(&Ruleset::Exits::destination);
  return destination != nullptr ? &destination->upstream : nullptr;
}

const Outbound* Route::outbound() const {
  const auto* destination = impl_->most_specific(&Ruleset::Exits::destination);
  return destination != nullptr && destination->outbound ? &*destination->outbound : nullptr;
}

bool Route::from_trusted_proxy() const { return impl_->from_trusted_proxy; }

}  // namespace sluice
