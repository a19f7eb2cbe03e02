#include "guard/ruleset.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "rules/keys_of.hpp"

namespace sluice {
namespace detail {
namespace {

/// `owner` says in the log whose upstream it is. `earlier` are the exits that these replace.
std::optional<Ruleset::Destination> make_destination(std::optional<Upstream> upstream,
                                                     const std::string& owner, const Rules& rules,
                                                     const Context& context,
                                                     const Ruleset::Exits* earlier) {
  if (upstream && upstream->url.empty() && rules.upstream) {
    upstream->url = rules.upstream->url;
    upstream->ca_file = rules.upstream->ca_file;
    upstream->server_name = rules.upstream->server_name;
  }
  if (!upstream || upstream->url.empty()) return std::nullopt;
  Ruleset::Destination destination{*upstream, std::nullopt};
  if (!upstream->retry && !upstream->breaker) return destination;
  if (earlier != nullptr && earlier->destination) {
    const auto& [was, outbound] = *earlier->destination;
    if (was.url == upstream->url && was.retry == upstream->retry &&
        was.breaker == upstream->breaker)
      return Ruleset::Destination{*upstream, outbound};
  }
  const Runtime::Options& options = context.runtime->options;
  const auto announce = [log = options.log, name = upstream->url + owner](BreakerState state) {
    log(state == BreakerState::open ? LogLevel::warning : LogLevel::info,
        fmt::format("the breaker of upstream {} is {}", name, to_string(state)));
  };
  destination.outbound.emplace(OutboundOptions{.retry = upstream->retry,
                                               .breaker = upstream->breaker,
                                               .on_breaker_change = announce,
                                               .clock = options.clock});
  return destination;
}

std::optional<Envelope> make_envelope(const std::optional<Refusal>& refusal) {
  return refusal ? std::optional(Envelope(*refusal)) : std::nullopt;
}

void add_user_headers(const Rules& rules, std::vector<std::string>& names) {
  if (!rules.user) return;
  names.push_back(rules.user->header);
  if (rules.user->jwt) names.push_back(rules.user->jwt->header);
  if (rules.user->lookup) names.push_back(rules.user->lookup->header);
}

void add_key_headers(const Policy& policy, const Rules& rules, std::vector<std::string>& names) {
  // Which headers are read does not depend on the country, which the engine may supply.
  for (const PolicyKey& read : keys_of(policy, rules.phone_country.value_or(1))) {
    for (const KeyField& field : read.key.fields()) {
      if (field.kind == FieldKind::header) names.push_back(field.name);
    }
  }
}

std::vector<std::string> signature_headers(const Signature& signature) {
  const SignatureHeaders& named = signature.headers;
  switch (signature.scheme.value()) {
    case Scheme::rfc9421:
      return {"Signature", "Signature-Input", "Content-Digest"};
    case Scheme::sha256_params:
      return {named.app, named.timestamp, named.nonce, named.sign};
    case Scheme::standard_webhooks:
      return {"webhook-id", "webhook-timestamp", "webhook-signature"};
    case Scheme::github:
      return {"X-Hub-Signature-256"};
    case Scheme::stripe:
      return {"Stripe-Signature"};
  }
  return {};
}

/// The headers by which the rules tell callers apart.
std::vector<std::string> caller_headers(const Rules& rules) {
  std::vector<std::string> names;
  add_user_headers(rules, names);
  for (const auto& [name, policy] : rules.policies) add_key_headers(policy, rules, names);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace

Ruleset::Ruleset(const Rules& rules, std::shared_ptr<const Context> shared, const Ruleset* earlier)
    : context(std::move(shared)),
      routes(rules.max_body),
      exits{make_destination(rules.upstream, "", rules, *context,
                             earlier != nullptr ? &earlier->exits : nullptr),
            make_envelope(rules.refusal),
            {}},
      replies(rules),
      max_body(rules.max_body) {
  std::optional<std::vector<std::string>> of_callers;
  for (const auto& [name, policy] : rules.policies) {
    const Entry* const replaced = earlier != nullptr ? earlier->find(name) : nullptr;
    const Exits* const before = replaced != nullptr ? &replaced->exits : nullptr;
    for (const std::string& pattern : policy.match) routes.add(policies.size(), pattern);
    policies.push_back(
        {std::make_shared<Plan>(name, policy, context),
         {make_destination(policy.upstream, " in policy " + name, rules, *context, before),
          make_envelope(policy.refusal),
          {}}});
    if (!policy.fallback) continue;
    if (!of_callers) of_callers = caller_headers(rules);
    policies.back().exits.fallback.emplace(*policy.fallback, *context, *of_callers);
    if (before != nullptr && before->fallback)
      policies.back().exits.fallback->take_over(*before->fallback);
  }
}

const Ruleset::Entry* Ruleset::find(std::string_view name) const {
  const auto name_of = [](const Entry& entry) -> std::string_view { return entry.plan->name; };
  const auto found = std::ranges::lower_bound(policies, name, {}, name_of);
  return found != policies.end() && name_of(*found) == name ? &*found : nullptr;
}

}  // namespace detail

std::vector<std::string> headers_named_by(const Rules& rules) {
  std::vector<std::string> names = detail::caller_headers(rules);
  if (rules.client_ip_header) names.push_back(*rules.client_ip_header);
  for (const auto& [name, policy] : rules.policies) {
    if (!policy.signature) continue;
    for (std::string& header : detail::signature_headers(*policy.signature))
      names.push_back(std::move(header));
  }
  return names;
}

}  // namespace sluice
