#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <sluice/limit.hpp>
#include <sluice/permit.hpp>
#include <sluice/rules.hpp>

// What a rule file calls each enumerator.
namespace sluice::detail {

template <class Enum>
struct Named {
  std::string_view name;
  Enum value;
};

constexpr auto names_of(Algorithm) {
  using enum Algorithm;
  return std::to_array<Named<Algorithm>>({{"sliding_window", sliding_window},
                                          {"sliding_log", sliding_log},
                                          {"fixed_window", fixed_window},
                                          {"token_bucket", token_bucket},
                                          {"leaky_bucket", leaky_bucket}});
}

constexpr auto names_of(OnMissing) {
  using enum OnMissing;
  return std::to_array<Named<OnMissing>>(
      {{"per_address", per_address}, {"shared", shared}, {"reject", reject}, {"skip", skip}});
}

constexpr auto names_of(Counts) {
  using enum Counts;
  return std::to_array<Named<Counts>>(
      {{"all", all}, {"failures", failures}, {"successes", successes}});
}

constexpr auto names_of(LockNaming) {
  return std::to_array<Named<LockNaming>>({{"sluice", LockNaming::sluice},
                                           {"lock4j", LockNaming::lock4j},
                                           {"redisson", LockNaming::redisson}});
}

constexpr auto names_of(OnStoreError) {
  using enum OnStoreError;
  return std::to_array<Named<OnStoreError>>(
      {{"local", local}, {"reject", reject}, {"allow", allow}});
}

constexpr auto names_of(QuotaHeaders) {
  using enum QuotaHeaders;
  return std::to_array<Named<QuotaHeaders>>({{"ratelimit", ratelimit},
                                             {"x_ratelimit", x_ratelimit},
                                             {"structured", structured},
                                             {"none", none}});
}

constexpr auto names_of(GatewayKind) {
  using enum GatewayKind;
  return std::to_array<Named<GatewayKind>>(
      {{"nginx", nginx}, {"traefik", traefik}, {"caddy", caddy}, {"envoy", envoy}});
}

constexpr auto names_of(Scheme) {
  using enum Scheme;
  return std::to_array<Named<Scheme>>({{"rfc9421", rfc9421},
                                       {"sha256_params", sha256_params},
                                       {"standard_webhooks", standard_webhooks},
                                       {"github", github},
                                       {"stripe", stripe}});
}

constexpr auto names_of(Trigger) {
  using enum Trigger;
  return std::to_array<Named<Trigger>>(
      {{"limit", limit}, {"overload", overload}, {"breaker", breaker}, {"upstream", upstream}});
}

constexpr auto names_of(Reason) {
  using enum Reason;
  return std::to_array<Named<Reason>>({{"bad_request", bad_request},
                                       {"unauthorized", unauthorized},
                                       {"forbidden", forbidden},
                                       {"duplicate", duplicate},
                                       {"too_large", too_large},
                                       {"unsupported", unsupported},
                                       {"key_reused", key_reused},
                                       {"locked", locked},
                                       {"limited", limited},
                                       {"upstream_failed", upstream_failed},
                                       {"unavailable", unavailable},
                                       {"upstream_timeout", upstream_timeout}});
}

/// Empty for a value that is none of the enumerators.
template <class Enum>
constexpr std::string_view name_of(Enum value) {
  const auto names = names_of(value);
  const auto found = std::ranges::find(names, value, &Named<Enum>::value);
  return found == names.end() ? std::string_view() : found->name;
}

}  // namespace sluice::detail
