#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "key/expression.hpp"
#include "rules/field_check.hpp"
#include "rules/names.hpp"
#include "rules/overrides.hpp"
#include "rules/validate.hpp"
#include "time/calendar.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t max_count = 4'000'000'000;
constexpr std::int64_t max_cells = 1000;
// Ten and fifty years, with their leap days.
constexpr Duration max_period = std::chrono::days(3653);
constexpr Duration max_fill_time = std::chrono::days(18263);

bool is_bucket(const Limit& limit) {
  return limit.algorithm == Algorithm::token_bucket || limit.algorithm == Algorithm::leaky_bucket;
}

void require_algorithm(const char* field, const Limit& limit, Algorithm needed) {
  if (limit.algorithm == needed) return;
  throw ConfigError(field, fmt::format("has no meaning for {}; remove it, or set algorithm: {}",
                                       name_of(limit.algorithm), name_of(needed)));
}

void require_without(const char* field, bool clashes, std::string_view other) {
  if (clashes)
    throw ConfigError(field, fmt::format("cannot be combined with {}; remove one of them", other));
}

Duration time_to_earn(const Limit& limit, std::int64_t permits) {
  return Duration(static_cast<Duration::rep>(
      std::min<Wide>(Wide{permits} * limit.per.count() / limit.count, Duration::max().count())));
}

void validate_burst(const Limit& limit) {
  require_algorithm("burst", limit, Algorithm::token_bucket);
  require_between("burst", *limit.burst, 1, max_count);
  if (time_to_earn(limit, *limit.burst) > max_fill_time) {
    throw ConfigError("burst",
                      "the bucket would take over 50 years to fill; lower burst or raise the rate");
  }
}

void validate_warm_up(const Limit& limit) {
  if (!is_bucket(limit)) require_algorithm("warm_up", limit, Algorithm::token_bucket);
  require_between("warm_up", *limit.warm_up, 1ms, 24h);
  if (time_to_earn(limit, limit.cost) < 10us ||
      time_to_earn(limit, limit.burst.value_or(limit.count)) > 24h) {
    throw ConfigError(
        "warm_up",
        "needs a bucket of at most 100,000 calls a second that fills within a day; remove it");
  }
}

void validate_max_wait(const Limit& limit) {
  require_between("max_wait", *limit.max_wait, 0ms, 1h);
  require_without("max_wait", !limit.align.empty(), "align");
  // A window's total includes those that wait, and has 32 bits.
  if (!is_bucket(limit) && limit.count > max_count / (2 + *limit.max_wait / limit.per)) {
    throw ConfigError("max_wait", "would queue billions of calls; shorten it, or lower count");
  }
}

void validate_sync(const Limit& limit) {
  require_between("sync", *limit.sync, 10ms, 1min);
  if (limit.algorithm == Algorithm::leaky_bucket) {
    throw ConfigError(
        "sync", "a leaky_bucket holds one permit, which cannot be shared out; use a token_bucket");
  }
  if (*limit.sync > limit.per)
    throw ConfigError("sync",
                      "is longer than per, so permits would outlive their period; shorten it");
  require_without("sync", limit.max_wait.has_value(), "max_wait");
  require_without("sync", limit.counts != Counts::all, "counts");
  require_without("sync", limit.ban.has_value(), "ban");
  require_without("sync", limit.dry_run, "dry_run");
}

void validate_ban(const Ban& ban) {
  require_between("duration", ban.duration, 1ms, max_period);
  if (!(ban.factor >= 1) || ban.factor > 1000)
    throw ConfigError("factor", "is out of range; use a number from 1 to 1000");
  if (ban.max) require_between("max", *ban.max, ban.duration, max_period);
  if (ban.max && ban.factor == 1)
    throw ConfigError("max", "has no meaning unless bans grow; add factor: 2");
}

void validate_outcomes(const Limit& limit) {
  if (limit.ban) within("ban", [&] { validate_ban(*limit.ban); });
  require_without("ban", limit.ban && limit.counts == Counts::successes, "counts: successes");
  // Guesses that were queued before a ban began would go on after it.
  require_without("ban", limit.ban && limit.counts == Counts::failures && limit.max_wait,
                  "max_wait on counts: failures");
  if (!limit.clear_on_success) return;
  if (limit.counts != Counts::failures)
    throw ConfigError("clear_on_success", "needs counts: failures; add that");
  const KeyExpression key(limit.key);
  const auto names_caller = [](const KeyField& field) {
    return field.kind != FieldKind::ip && field.kind != FieldKind::global &&
           field.kind != FieldKind::route && field.kind != FieldKind::node;
  };
  if (key.fields().front().falls_back || std::ranges::none_of(key.fields(), names_caller)) {
    throw ConfigError("clear_on_success",
                      "would let a guesser clear the count with an account of their own; key the "
                      "limit on the account, as in ip + param.account");
  }
}

}  // namespace

void validate_arithmetic(const Limit& limit) {
  require_between("count", limit.count, 1, max_count);
  require_between("per", limit.per, 1ms, max_period);
  if (limit.per % 1us != 0s)
    throw ConfigError("per", "is not a whole number of microseconds; round it");
  if (name_of(limit.algorithm).empty())
    throw ConfigError("algorithm", "is no algorithm; use one of sluice::Algorithm's enumerators");
  if (limit.burst) validate_burst(limit);
  if (limit.cells) {
    require_algorithm("cells", limit, Algorithm::sliding_window);
    require_between("cells", *limit.cells, 1, max_cells);
  }
  require_between("cost", limit.cost, 1, limit.burst.value_or(limit.count));
  if (limit.warm_up) validate_warm_up(limit);
  if (limit.max_wait) validate_max_wait(limit);
}

void validate_plain(const Limit& limit) {
  validate_arithmetic(limit);
  const std::pair<const char*, bool> fields[] = {
      {"sync", limit.sync.has_value()},         {"cost", limit.cost != 1},
      {"max_wait", limit.max_wait.has_value()}, {"align", !limit.align.empty()},
      {"overrides", !limit.overrides.empty()},  {"counts", limit.counts != Counts::all},
      {"ban", limit.ban.has_value()},           {"dry_run", limit.dry_run}};
  for (const auto& [field, is_set] : fields) {
    if (is_set)
      throw ConfigError(
          field, "is not for a plain limiter; put the limit in a policy, with Engine::guard");
  }
}

void validate(const Limit& limit, int phone_country) {
  validate_arithmetic(limit);
  if (limit.sync) validate_sync(limit);
  if (!limit.align.empty()) {
    require_algorithm("align", limit, Algorithm::fixed_window);
    within("align", [&] { (void)Calendar(limit.align, limit.per); });
  }
  validate_outcomes(limit);
  within("overrides", [&] {
    for (const auto& [subject, count] : overridden_subjects(limit, phone_country)) {
      require_between("", count, limit.cost, max_count);
      validate_arithmetic(with_count(limit, count));
    }
  });
}

}  // namespace sluice::detail
