#include <algorithm>

#include "rules/field_check.hpp"
#include "rules/validate.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

void require_long(const char* field, const std::string& secret) {
  if (secret.size() >= 32) return;
  throw ConfigError(field,
                    "needs at least 32 bytes, as it encrypts stored requests; make one with "
                    "openssl rand -hex 32, and give it as { env: DEFER_SECRET }");
}

}  // namespace

void validate_defer(const Policy& policy, const StoreOptions& store) {
  const Defer& defer = *policy.defer;
  require_long("secret", defer.secret);
  if (!defer.other_secret.empty()) require_long("other_secret", defer.other_secret);
  require_between("max_backlog", defer.max_backlog, 1, 10'000'000);
  require_between("max_bytes", static_cast<std::int64_t>(defer.max_bytes), 1,
                  std::int64_t{1} << 40);
  require_between("max_age", defer.max_age, 1s, std::chrono::days(30));
  require_between("lease", defer.lease, 1s, 1h);
  if (store.redis.empty()) {
    throw ConfigError("", "needs Redis; add it, such as store: { redis: redis://127.0.0.1:6379 }");
  }
  if (policy.signature) {
    throw ConfigError("", "a signature would be stale or used at the delivery; remove one of them");
  }
  const auto defers = [](const Limit& limit) {
    return limit.counts == Counts::all && !limit.dry_run;
  };
  if (std::ranges::none_of(policy.limits, defers))
    throw ConfigError("", "needs a limit without counts or dry_run, to set the pace; add one");
  if (std::ranges::any_of(policy.limits, [&](const Limit& one) { return defers(one) && one.ban; }))
    throw ConfigError("", "a limit's ban would punish every deferred request; remove one of them");
}

}  // namespace sluice::detail
