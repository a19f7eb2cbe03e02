#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/address.hpp"
#include "rules/envelope.hpp"
#include "rules/field_check.hpp"
#include "rules/identity.hpp"
#include "rules/keys_of.hpp"
#include "rules/pattern.hpp"
#include "rules/shard.hpp"
#include "rules/validate.hpp"
#include "rules/validate_resilience.hpp"
#include "signature/verifier.hpp"
#include "text/ascii.hpp"
#include "text/printable.hpp"
#include "tls/context.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

void require_path_value(const std::string& name, const std::vector<Pattern>& patterns) {
  if (patterns.empty()) {
    throw ConfigError("", fmt::format("path.{0} needs a pattern to read it from; add a match that "
                                      "has {{{0}}}, or use param.{0}",
                                      name));
  }
  for (const Pattern& pattern : patterns) {
    if (pattern.position_of(name)) continue;
    throw ConfigError("",
                      fmt::format("path.{0} is not in the pattern '{1}'; write {{{0}}} in every "
                                  "pattern of the policy, or split the policy",
                                  name, pattern.text));
  }
}

void validate_key(const KeyExpression& key, const EngineOptions& options) {
  for (const KeyField& field : key.fields()) {
    if (field.kind == FieldKind::custom && !options.fields.contains(field.name)) {
      throw ConfigError("", fmt::format("unknown key field '{0}'; for an argument write param.{0}, "
                                        "or use global, route, node, ip, user, app, request, "
                                        "header.NAME, cookie.NAME or path.NAME",
                                        field.name));
    }
    if (field.spelling == Spelling::phone && !options.phone_country) {
      throw ConfigError("",
                        "phone() cannot read a number that has no calling code; set phone_country, "
                        "such as phone_country: 86");
    }
  }
}

void validate_limits(const Policy& policy, const EngineOptions& options) {
  std::map<std::string, std::size_t> identities;
  for (std::size_t i = 0; i < policy.limits.size(); ++i) {
    const Limit& limit = policy.limits[i];
    within(item_of("limits", i), [&] {
      validate(limit, options.phone_country.value_or(0));
      if (limit.counts != Counts::all && !policy.failure && !policy.match.empty()) {
        throw ConfigError("counts",
                          "needs to know which replies are failures; add to the policy such as "
                          "failure: { status: 401 } or failure: { json: code, not: 0 }");
      }
      if (!limit.name.empty()) within("name", [&] { validate_name(limit.name); });

      const auto [earlier, is_new] = identities.emplace(limit_identity(limit), i);
      if (is_new) return;
      const std::string other = item_of("limits", earlier->second);
      if (!limit.name.empty()) {
        throw ConfigError("name", fmt::format("{} has this name too; rename one of them", other));
      }
      throw ConfigError("", fmt::format("has the same key, period and algorithm as {}; remove one "
                                        "of them, or give each a name",
                                        other));
    });
  }
}

void validate_signature(const Signature& signature, const EngineOptions& options) {
  if (!Verifier(signature, options.apps).uses_stored_secrets() || !options.store.redis.empty())
    return;
  throw ConfigError("stored_secrets",
                    "reads secrets from Redis, and the store is memory; add store.redis, or list "
                    "the secrets under apps");
}

}  // namespace

void validate_name(std::string_view name, std::size_t longest) {
  if (name.empty()) throw ConfigError("", "the name is empty; give one, such as login");
  if (name.size() > longest) {
    throw ConfigError("", fmt::format("the name is {} bytes long; shorten it to {} or fewer",
                                      name.size(), longest));
  }
  if (printable(name) != name) {
    throw ConfigError("", "the name holds a control character, such as a line break; remove it");
  }
}

void validate(const Upstream& upstream) {
  if (!upstream.url.empty()) within("url", [&] { (void)upstream_address(upstream.url); });
  require_between("timeout", upstream.timeout, 1ms, longest_timeout);
  validate_resilience(upstream.retry, upstream.breaker);
  if (!is_https(upstream.url) && !(upstream.ca_file + upstream.server_name).empty()) {
    throw ConfigError(upstream.ca_file.empty() ? "server_name" : "ca_file",
                      "would not be used; give a url beside it that begins with https://");
  }
  if (!upstream.ca_file.empty()) (void)client_tls(upstream.ca_file);
  if (upstream.server_name.empty()) return;
  within("server_name", [&] {
    constexpr std::string_view remedy = "give a host name alone, such as app.internal";
    if (parse_authority(upstream.server_name, remedy).host != lower_case(upstream.server_name))
      throw ConfigError("", fmt::format("is more than a name; {}", remedy));
  });
}

void validate(const Refusal& refusal) { (void)Envelope(refusal); }

void validate(std::string_view name, const Policy& policy, const EngineOptions& options) {
  within(fmt::format("policies.{}", name), [&] {
    validate_name(name);
    std::vector<Pattern> patterns;
    patterns.reserve(policy.match.size());
    for (const std::string& text : policy.match) {
      patterns.push_back(within(item_of("match", patterns.size()), [&] { return Pattern(text); }));
    }
    std::set<std::string> path_names;
    for (const PolicyKey& read : keys_of(policy, options.phone_country.value_or(0))) {
      within(read.where, [&] {
        validate_key(read.key, options);
        for (const KeyField& field : read.key.fields()) {
          if (field.kind == FieldKind::path && path_names.insert(field.name).second) {
            require_path_value(field.name, patterns);
          }
        }
      });
    }
    validate_limits(policy, options);
    if (policy.idempotent) within("idempotent", [&] { validate(*policy.idempotent); });
    if (policy.lock) within("lock", [&] { validate(*policy.lock); });
    if (policy.signature)
      within("signature", [&] { validate_signature(*policy.signature, options); });
    if (policy.defer) within("defer", [&] { validate_defer(policy, options.store); });
    if (policy.failure) within("failure", [&] { validate(*policy.failure); });
    if (policy.concurrency) within("concurrency", [&] { validate(*policy.concurrency); });
    if (policy.max_cpu && (!(*policy.max_cpu > 0) || *policy.max_cpu >= 1)) {
      throw ConfigError("max_cpu",
                        "is out of range; use a share between 0 and 1, such as 0.9 or 90%");
    }
    within("shard_by", [&] { (void)shard_key(policy); });
    if (policy.upstream) within("upstream", [&] { validate(*policy.upstream); });
    if (policy.fallback) within("fallback", [&] { validate(*policy.fallback); });
    if (policy.refusal) within("refusal", [&] { validate(*policy.refusal); });
  });
}

}  // namespace sluice::detail
