#include <algorithm>
#include <chrono>

#include <fmt/format.h>

#include "key/expression.hpp"
#include "key/settings.hpp"
#include "metrics/log_settings.hpp"
#include "rules/address.hpp"
#include "rules/field_check.hpp"
#include "rules/keys_of.hpp"
#include "rules/validate.hpp"
#include "signature/settings.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_max_body = std::size_t{1} << 30;

/// Which policies may key on `user` without a source, since their callers name the user.
enum class UserSupplied { nowhere, without_match, everywhere };

bool has_source(const UserSource& user) {
  return user.jwt || user.lookup || !user.header.empty() || user.callback;
}

void validate_timeouts(const Timeouts& timeouts) {
  require_between("header", timeouts.header, 1ms, longest_timeout);
  require_between("body", timeouts.body, 1ms, longest_timeout);
  require_between("idle", timeouts.idle, 1ms, longest_timeout);
  require_between("drain", timeouts.drain, 0ms, longest_timeout);
}

void validate_target(const Upstream& upstream, const Rules& rules) {
  if (upstream.url.empty()) {
    if (rules.upstream && !rules.upstream->url.empty()) return;
    throw ConfigError("", "has no url; add one, such as url: http://127.0.0.1:3000");
  }
  if (!rules.listen.empty() &&
      reaches(upstream_address(upstream.url), listen_address(rules.listen))) {
    throw ConfigError("url",
                      "is where Sluice itself listens, so requests would loop; give the "
                      "application's own port");
  }
}

void validate_settings(const Rules& rules, const EngineOptions& options) {
  validate_listeners(rules);
  if (rules.upstream) {
    within("upstream", [&] {
      validate(*rules.upstream);
      validate_target(*rules.upstream, rules);
    });
  }
  if (rules.max_body < 1 || rules.max_body > largest_max_body) {
    throw ConfigError("max_body", "is out of range; use a size from 1B to 1GiB");
  }
  validate(options.store);
  (void)KeySettings(options);
  validate(options.apps);
  if (!rules.listen.empty() && !options.user.header.empty() && options.trusted_proxies.empty()) {
    throw ConfigError("user.header",
                      "is believed only from a trusted proxy, and there is none; list the gateway "
                      "that sets it in trusted_proxies");
  }
  if (!rules.listen.empty() && options.user.lookup && !rules.trusted_proxies &&
      options.trusted_proxies.empty()) {
    throw ConfigError(
        "user.lookup",
        "is rationed by client address, so it needs to know who stands in front of Sluice; add "
        "trusted_proxies: [] if clients connect directly, or list the proxies");
  }
  if (rules.refusal) within("refusal", [&] { validate(*rules.refusal); });
  for (std::size_t i = 0; i < rules.cors_origins.size(); ++i) {
    within(item_of("cors_origins", i), [&] { validate_origin(rules.cors_origins[i]); });
  }
  if (rules.decision_log) within("decision_log", [&] { validate(*rules.decision_log); });
  within("timeouts", [&] { validate_timeouts(rules.timeouts); });
}

/// What a policy, valid by itself, needs from the rest of the file.
void validate_needs(const Policy& policy, const Rules& rules, const EngineOptions& options,
                    UserSupplied supplied) {
  const bool listens = !rules.listen.empty() || rules.gateway;
  if (listens && !rules.token_service && policy.match.empty()) {
    throw ConfigError("",
                      "has no match, so it would protect nothing; add one, such as "
                      "match: POST /login, or match: /** for every request");
  }
  if (policy.upstream) within("upstream", [&] { validate_target(*policy.upstream, rules); });

  const bool knows_user = has_source(options.user) || supplied == UserSupplied::everywhere ||
                          (supplied == UserSupplied::without_match && policy.match.empty());
  const bool knows_proxies = rules.trusted_proxies || !options.trusted_proxies.empty();
  const auto is_signed = [](const auto& named) { return named.second.signature.has_value(); };
  for (const auto& [where, key] : keys_of(policy, options.phone_country.value_or(0))) {
    if (key.uses(FieldKind::app) && std::ranges::none_of(rules.policies, is_signed)) {
      throw ConfigError(where,
                        "a key on app needs a signature to verify it; add one, such as signature: "
                        "{ scheme: rfc9421 }");
    }
    if (key.uses(FieldKind::user) && !knows_user) {
      throw ConfigError(where,
                        "a key on user needs a user source; add one, such as "
                        "user: { jwt: { secret: { env: JWT_SECRET } } }");
    }
    if (key.uses(FieldKind::ip) && listens && !knows_proxies) {
      throw ConfigError(
          where,
          "a key on ip needs to know who stands in front of Sluice; add "
          "trusted_proxies: [] if clients connect directly, or list the proxies, such "
          "as trusted_proxies: [127.0.0.1] behind a local nginx");
    }
  }
}

void validate_all(const Rules& rules, const EngineOptions& engine_options, UserSupplied supplied) {
  const EngineOptions options = overlay(engine_options, rules);
  validate_settings(rules, options);
  for (const auto& named : rules.policies) {
    validate(named.first, named.second, options);
    within("policies." + named.first,
           [&] { validate_needs(named.second, rules, options, supplied); });
  }
  validate_lock_names(rules.policies);
  if (rules.gateway) validate_gateway(rules, options);
}

}  // namespace

void validate(const Rules& rules, const EngineOptions& options) {
  validate_all(rules, options, UserSupplied::without_match);
}

void validate(const Rules& rules, const RulesContext& context) {
  EngineOptions options;
  for (const std::string& field : context.fields) {
    options.fields.emplace(field, [](const Call&) { return std::nullopt; });
  }
  validate_all(rules, options,
               context.program_supplies_user ? UserSupplied::everywhere
               : rules.token_service         ? UserSupplied::without_match
                                             : UserSupplied::nowhere);
  if (!context.serving || (rules.listen.empty() && (rules.gateway || rules.token_service))) return;
  if (rules.listen.empty()) {
    throw ConfigError("listen", "is needed to serve; add it, such as listen: 127.0.0.1:8080");
  }
  if (!rules.upstream) {
    throw ConfigError("upstream",
                      "is needed to serve; add the application's address, such as "
                      "upstream: http://127.0.0.1:3000");
  }
}

EngineOptions overlay(EngineOptions options, const Rules& rules) {
  if (rules.store && !options.store.stand_in) options.store = *rules.store;
  if (rules.trusted_proxies) options.trusted_proxies = *rules.trusted_proxies;
  if (rules.client_ip_header) options.client_ip_header = *rules.client_ip_header;
  if (rules.phone_country) options.phone_country = rules.phone_country;
  if (rules.user) options.user = *rules.user;
  if (rules.apps) options.apps = *rules.apps;
  return options;
}

}  // namespace sluice::detail
