#pragma once

#include <memory>
#include <string_view>

#include "tokens/catalogue.hpp"
#include "tokens/envoy/grpc_method.hpp"

namespace sluice::server::tokens {

inline constexpr std::string_view should_rate_limit_path =
    "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";

/// Decides each descriptor as one call under a policy. If any is refused, the others are given
/// back. Every refusal is OVER_LIMIT, since Envoy by default lets a request pass on an error.
void should_rate_limit(std::shared_ptr<const Catalogue> catalogue, std::string_view message,
                       const GrpcWarn& warn, GrpcRespond respond);

}  // namespace sluice::server::tokens
