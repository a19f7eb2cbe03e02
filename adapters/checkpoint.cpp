#include <utility>

#include <fmt/format.h>
#include <sluice/checkpoint.hpp>
#include <sluice/error.hpp>

#include "guard/ruleset.hpp"
#include "rules/field_check.hpp"
#include "rules/keys_of.hpp"

namespace sluice {
namespace {

constexpr const char* every_request = "/**";

/// What a guard's caller can supply or act on, and a request to a handler cannot.
void validate_for_handler(const Policy& policy, const detail::KeySettings& settings) {
  if (policy.defer) throw ConfigError("defer", "needs the proxy or a Deferrer; remove it here");
  if (policy.upstream) {
    throw ConfigError("upstream", "needs the proxy; for a handler's own calls, use a Dependency");
  }
  for (const auto& [where, key] : detail::keys_of(policy, settings.phone_country())) {
    if (key.uses(detail::FieldKind::user) && !settings.has_user_source()) {
      throw ConfigError(where,
                        "a key on user needs a user source; set EngineOptions::user, or first load "
                        "rules that have one");
    }
    if (key.uses(detail::FieldKind::app) && !policy.signature) {
      throw ConfigError(where,
                        "a key on app needs a signature to verify it; add one to the policy");
    }
  }
}

}  // namespace

Checkpoint::Checkpoint(Engine& engine, std::string_view name, const Policy& policy)
    : guard_(engine.guard(name, policy)) {
  Policy routed = policy;
  routed.match.emplace_back(every_request);
  // Only a policy with a match is checked as one whose outcomes are read from replies.
  if (policy.match.empty()) (void)engine.guard(name, routed);

  if (!detail::EngineAccess::rules(engine)->context->runtime) engine.load({});
  const std::shared_ptr<const detail::Ruleset> in_force = detail::EngineAccess::rules(engine);
  detail::within(fmt::format("policies.{}", name),
                 [&] { validate_for_handler(policy, in_force->context->keys); });

  Rules rules{.max_body = in_force->max_body};
  rules.policies.emplace(name, std::move(routed));
  auto own = std::make_shared<detail::Ruleset>(rules, in_force->context, nullptr);
  own->replies = in_force->replies;
  own->exits.envelope = in_force->exits.envelope;
  own_rules_ = std::move(own);
}

Route Checkpoint::route(const HttpRequest& request) const {
  if (engine_ != nullptr) return engine_->route(request);
  return Route(std::make_unique<Route::Impl>(own_rules_, request));
}

}  // namespace sluice
