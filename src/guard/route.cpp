#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <sluice/route.hpp>

#include "guard/driver.hpp"
#include "guard/ruleset.hpp"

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

/// Reads one limit's key as an admission would, and keeps the first rejection.
Explanation::Key explain_key(const Applied& policy, const detail::PlannedLimit& limit,
                             detail::KeyReader& reader, std::optional<Rejection>& first) {
  Explanation::Key key{.limit = limit.description, .expression = limit.key.text()};
  detail::KeyBuffer text;
  const auto read = [&] {
    key.notes.clear();
    return reader.append(limit.key, limit.on_missing, policy.pattern, text, &key.notes);
  };
  std::optional<Rejection> rejection;
  KeyStatus status = read();
  if (status == KeyStatus::needs_lookup) {
    rejection = detail::look_up_user(*policy.plan->context, reader);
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
  if (matched.rejection || matched.preflight) return false;
  return matched.depends_on_body ||
         std::ranges::any_of(matched.matches, [&](const RouteMatch& match) {
           return rules->policies[match.policy].plan->needs_body;
         });
}

std::optional<Rejection> Route::Impl::check_body_size(std::size_t bytes) const {
  if (bytes <= rules->max_body || !needs_body()) return std::nullopt;
  return Rejection{
      .reason = Reason::too_large,
      .message = fmt::format("The request body is over the limit of {} bytes (max_body).",
                             rules->max_body)};
}

std::optional<Rejection> Route::Impl::prepare(const HttpRequest& request) {
  if (auto rejection = check_body_size(request.body.size())) return rejection;
  if (matched.depends_on_body) matched = rules->routes.match(request);
  return matched.rejection;
}

Route::Route(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Route::Route(Route&&) noexcept = default;
Route& Route::operator=(Route&&) noexcept = default;
Route::~Route() = default;

bool Route::needs_body() const { return impl_->needs_body(); }

std::optional<Rejection> Route::check_body_size(std::size_t bytes) const {
  return impl_->check_body_size(bytes);
}

Permit Route::admit(const HttpRequest& request) {
  if (auto rejection = impl_->prepare(request)) return Permit(std::move(*rejection));
  const AppliedList policies = policies_to_charge(*impl_->rules, impl_->matched);
  if (policies.empty()) return Permit(std::nullopt);
  return detail::admit_blocking({policies.data(), policies.size()}, Call{.http = &request});
}

void Route::admit(const HttpRequest& request, AdmitCallback done) {
  if (auto rejection = impl_->prepare(request)) return done(Permit(std::move(*rejection)));
  const AppliedList policies = policies_to_charge(*impl_->rules, impl_->matched);
  if (policies.empty()) return done(Permit(std::nullopt));
  detail::admit_with_callback({policies.data(), policies.size()}, Call{.http = &request},
                              std::move(done));
}

Explanation Route::explain(const HttpRequest& request) {
  Explanation explanation{.rejection = impl_->prepare(request)};
  explanation.preflight = impl_->matched.preflight;
  const bool reads_keys = !explanation.rejection && !explanation.preflight;
  const Call call{.http = &request};
  detail::KeyReader reader(impl_->rules->context->keys, call);
  auto client = reader.explain_client();
  explanation.client_address = std::move(client.address);
  explanation.client_reason = std::move(client.reason);
  for (const RouteMatch& match : impl_->matched.matches) {
    const Applied policy = applied(*impl_->rules, match);
    explanation.matches.push_back({policy.plan->name, std::string(match.pattern)});
    if (!reads_keys) continue;
    for (const detail::PlannedLimit& limit : policy.plan->limits) {
      explanation.matches.back().keys.push_back(
          explain_key(policy, limit, reader, explanation.rejection));
    }
  }
  return explanation;
}

HttpReply Route::refusal(const Permit& permit, std::string_view origin) const {
  return impl_->rules->replies.refusal(permit, impl_->most_specific(&Ruleset::Exits::envelope),
                                       origin);
}

void Route::append_quota_headers(const Permit& permit, std::string_view origin,
                                 std::string& headers) const {
  impl_->rules->replies.append_admitted(permit, origin, headers);
}

const Upstream* Route::upstream() const { return impl_->most_specific(&Ruleset::Exits::upstream); }

bool Route::from_trusted_proxy() const { return impl_->from_trusted_proxy; }

}  // namespace sluice
