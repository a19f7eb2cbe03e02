#pragma once

#include <sluice/outbound.hpp>
#include <sluice/resilience.hpp>
#include <sluice/smooth_limiter.hpp>

// Each function throws `ConfigError` whose `where` is the field at fault.
namespace sluice::detail {

/// The `retry` and `breaker` members of an `Upstream` or of `OutboundOptions`.
void validate_resilience(const std::optional<Retry>& retry, const std::optional<Breaker>& breaker);
/// All but the limit.
void validate(const OutboundOptions& options);
void validate(const SmoothOptions& options);
/// Of a `SmoothLimiter`.
void validate_rate(double per_second);

}  // namespace sluice::detail
