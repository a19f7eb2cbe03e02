// What a gateway cannot do for the rules. A rule that it would quietly weaken is refused.
#include <fmt/format.h>

#include "rules/field_check.hpp"
#include "rules/keys_of.hpp"
#include "rules/names.hpp"
#include "rules/validate.hpp"
#include "signature/settings.hpp"

namespace sluice::detail {
namespace {

constexpr std::string_view use_the_proxy = "put this route behind Sluice's proxy";

bool can_forward_bodies(GatewayKind kind) {
  return kind == GatewayKind::traefik || kind == GatewayKind::envoy;
}

void require_no_body(const Policy& policy, const Gateway& gateway, int phone_country) {
  const auto refuse = [&](const std::string& field) {
    const GatewayKind kind = *gateway.kind;
    throw ConfigError(
        field,
        can_forward_bodies(kind)
            ? fmt::format("needs the request's body; have {} send it, and set forwards_body: true "
                          "in gateway",
                          name_of(kind))
            : fmt::format("needs the request's body, which {} does not show to a decision "
                          "endpoint; {}",
                          name_of(kind), use_the_proxy));
  };
  if (policy.signature) refuse("signature");
  for (const auto& [where, key] : keys_of(policy, phone_country)) {
    if (key.needs_body()) refuse(where);
  }
}

void require_no_outcome(const Policy& policy) {
  const auto refuse_if = [](bool is_set, const std::string& field) {
    if (!is_set) return;
    throw ConfigError(field, fmt::format("needs to know how the request ended, which a gateway "
                                         "does not tell a decision endpoint; {}",
                                         use_the_proxy));
  };
  for (std::size_t i = 0; i < policy.limits.size(); ++i)
    refuse_if(policy.limits[i].counts != Counts::all, item_of("limits", i) + ".counts");
  refuse_if(policy.idempotent.has_value(), "idempotent");
  refuse_if(policy.lock.has_value(), "lock");
  refuse_if(policy.concurrency.has_value(), "concurrency");
  refuse_if(policy.signature && is_webhook(*policy.signature->scheme), "signature");
}

void require_no_forwarding(const Policy& policy) {
  const auto refuse_if = [](bool is_set, const char* field) {
    if (!is_set) return;
    throw ConfigError(field, fmt::format("needs Sluice to forward the request, which here the "
                                         "gateway does; {}",
                                         use_the_proxy));
  };
  refuse_if(policy.upstream.has_value(), "upstream");
  refuse_if(policy.fallback.has_value(), "fallback");
  refuse_if(policy.defer.has_value(), "defer");
}

/// Only nginx gets its refusals packed.
void require_no_success_status(const std::optional<Refusal>& refusal, GatewayKind kind) {
  if (kind == GatewayKind::nginx || !refusal || refusal->status.value_or(300) >= 300) return;
  throw ConfigError("refusal.status",
                    fmt::format("would make {} admit every refused request; remove it, or give "
                                "one such as 429",
                                name_of(kind)));
}

}  // namespace

void validate_gateway(const Rules& rules, const EngineOptions& options) {
  const Gateway& gateway = *rules.gateway;
  const GatewayKind kind = *gateway.kind;
  if (gateway.forwards_body && !can_forward_bodies(kind)) {
    throw ConfigError("gateway.forwards_body",
                      fmt::format("{} cannot send the body; remove this", name_of(kind)));
  }
  if (options.trusted_proxies.empty()) {
    throw ConfigError("gateway",
                      "answers only a trusted proxy, and there is none; list the gateway's "
                      "address, such as trusted_proxies: [127.0.0.1]");
  }
  require_no_success_status(rules.refusal, kind);
  for (const auto& named : rules.policies) {
    const Policy& policy = named.second;
    if (policy.match.empty()) continue;
    within("policies." + named.first, [&] {
      require_no_outcome(policy);
      require_no_forwarding(policy);
      require_no_success_status(policy.refusal, kind);
      if (!gateway.forwards_body)
        require_no_body(policy, gateway, options.phone_country.value_or(0));
    });
  }
}

}  // namespace sluice::detail
