#include "rules/validate_resilience.hpp"

#include <chrono>

#include <fmt/format.h>

#include "rules/field_check.hpp"
#include "rules/validate.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t most_calls = 1'000'000'000;

void require_number(const char* field, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw ConfigError(
      field, fmt::format("{} is out of range; use a number from {} to {}", value, least, most));
}

void require_ratio(const char* field, std::optional<double> value) {
  if (!value || (*value > 0 && *value <= 1)) return;
  throw ConfigError(field, fmt::format("{} is out of range; use a share above 0 and up to 1, such "
                                       "as 0.5 for half of the calls",
                                       *value));
}

void require_time(const char* field, std::optional<Duration> value) {
  if (value) require_between(field, *value, 1ms, longest_timeout);
}

void validate_retry(const Retry& retry) {
  require_between("attempts", retry.attempts, 1, 100);
  require_between("backoff", retry.backoff, 0ms, longest_timeout);
  require_number("factor", retry.factor, 1, 100);
  if (retry.max_backoff)
    require_between("max_backoff", *retry.max_backoff, retry.backoff, longest_timeout);
  require_number("jitter", retry.jitter, 0, 1);
  require_number("budget", retry.budget, 0.001, 100);
  require_between("budget_burst", retry.budget_burst, 1, most_calls);
}

void validate_breaker(const Breaker& breaker) {
  require_ratio("failure_ratio", breaker.failure_ratio);
  require_between("min_calls", breaker.min_calls, 1, most_calls);
  require_time("window", breaker.window);
  require_time("open_for", breaker.open_for);
  if (breaker.failure_count)
    require_between("failure_count", *breaker.failure_count, 1, most_calls);
  require_time("slow_call", breaker.slow_call);
  require_ratio("slow_ratio", breaker.slow_ratio);
  if (breaker.slow_ratio && !breaker.slow_call) {
    throw ConfigError("slow_ratio",
                      "needs to know which calls are slow; add slow_call, such as slow_call: 2s");
  }
  require_between("probes", breaker.probes, 1, 100);
  require_time("probe_timeout", breaker.probe_timeout);
}

}  // namespace

void validate_resilience(const std::optional<Retry>& retry, const std::optional<Breaker>& breaker) {
  if (retry) within("retry", [&] { validate_retry(*retry); });
  if (breaker) within("breaker", [&] { validate_breaker(*breaker); });
}

void validate(const OutboundOptions& options) {
  require_time("deadline", options.deadline);
  require_time("timeout", options.timeout);
  validate_resilience(options.retry, options.breaker);
}

void validate(const SmoothOptions& options) {
  require_time("warm_up", options.warm_up);
  require_number("cold_factor", options.cold_factor, 1, 1000);
}

void validate_rate(double per_second) {
  if (per_second >= 1e-9) return;
  throw ConfigError(
      "rate", fmt::format("{} is out of range; use at least 1e-9 permits a second", per_second));
}

}  // namespace sluice::detail
