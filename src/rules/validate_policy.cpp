#include <algorithm>
#include <chrono>
#include <map>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/envelope.hpp"
#include "rules/field_check.hpp"
#include "rules/identity.hpp"
#include "rules/names.hpp"
#include "rules/pattern.hpp"
#include "rules/shard.hpp"
#include "rules/validate.hpp"
#include "rules/validate_resilience.hpp"
#include "text/printable.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t max_count = 4'000'000'000;
constexpr std::int64_t max_cells = 1000;
// Ten and fifty years, with their leap days.
constexpr Duration max_period = std::chrono::days(3653);
constexpr Duration max_fill_time = std::chrono::days(18263);
constexpr std::size_t max_name_bytes = 64;

void require_algorithm(const char* field, const Limit& limit, Algorithm needed) {
  if (limit.algorithm == needed) return;
  throw ConfigError(field, fmt::format("has no meaning for {}; remove it, or set algorithm: {}",
                                       name_of(limit.algorithm), name_of(needed)));
}

void validate_burst(const Limit& limit) {
  require_algorithm("burst", limit, Algorithm::token_bucket);
  require_between("burst", *limit.burst, 1, max_count);
  if (__int128_t{*limit.burst} * limit.per.count() >
      __int128_t{max_fill_time.count()} * limit.count) {
    throw ConfigError("burst",
                      "the bucket would take over 50 years to fill; lower burst or raise the rate");
  }
}

void validate_sync(const Limit& limit) {
  require_between("sync", *limit.sync, 10ms, 1min);
  if (limit.algorithm == Algorithm::leaky_bucket) {
    throw ConfigError(
        "sync", "a leaky_bucket holds one permit, which cannot be shared out; use a token_bucket");
  }
  if (*limit.sync > limit.per) {
    throw ConfigError("sync",
                      "is longer than per, so permits would outlive their period; shorten it");
  }
}

void validate_name(std::string_view name) {
  if (name.empty()) throw ConfigError("", "the name is empty; give one, such as login");
  if (name.size() > max_name_bytes) {
    throw ConfigError("", fmt::format("the name is {} bytes long; shorten it to {} or fewer",
                                      name.size(), max_name_bytes));
  }
  if (printable(name) != name) {
    throw ConfigError("", "the name holds a control character, such as a line break; remove it");
  }
}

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
                                        "or use global, route, node, ip, user, request, "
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

void validate_limits(const Policy& policy, const std::vector<Pattern>& patterns,
                     const EngineOptions& options) {
  std::map<std::string, std::size_t> identities;
  std::set<std::string> path_names;
  for (std::size_t i = 0; i < policy.limits.size(); ++i) {
    const Limit& limit = policy.limits[i];
    within(item_of("limits", i), [&] {
      within("key", [&] {
        const KeyExpression key(limit.key);
        validate_key(key, options);
        for (const KeyField& field : key.fields()) {
          if (field.kind == FieldKind::path && path_names.insert(field.name).second) {
            require_path_value(field.name, patterns);
          }
        }
      });
      validate_arithmetic(limit);
      if (limit.sync) validate_sync(limit);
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

}  // namespace

void validate_arithmetic(const Limit& limit) {
  require_between("count", limit.count, 1, max_count);
  require_between("per", limit.per, 1ms, max_period);
  if (limit.per % 1us != 0s) {
    throw ConfigError("per", "is not a whole number of microseconds; round it");
  }
  if (name_of(limit.algorithm).empty()) {
    throw ConfigError("algorithm", "is no algorithm; use one of sluice::Algorithm's enumerators");
  }
  if (limit.burst) validate_burst(limit);
  if (limit.cells) {
    require_algorithm("cells", limit, Algorithm::sliding_window);
    require_between("cells", *limit.cells, 1, max_cells);
  }
}

void validate(const Upstream& upstream) {
  if (!upstream.url.empty()) within("url", [&] { (void)upstream_address(upstream.url); });
  require_between("timeout", upstream.timeout, 1ms, longest_timeout);
  validate_resilience(upstream.retry, upstream.breaker);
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
    validate_limits(policy, patterns, options);
    within("shard_by", [&] { (void)shard_key(policy); });
    if (policy.upstream) within("upstream", [&] { validate(*policy.upstream); });
    if (policy.refusal) within("refusal", [&] { validate(*policy.refusal); });
  });
}

}  // namespace sluice::detail
