#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <sluice/engine.hpp>
#include <sluice/limit.hpp>
#include <sluice/policy.hpp>
#include <sluice/rules.hpp>

// The one validator, for C++ and YAML alike. Each function throws `ConfigError` whose `where` is
// the field at fault.
namespace sluice::detail {

/// The most that any timeout may be.
inline constexpr Duration longest_timeout = std::chrono::days(365);

inline constexpr std::size_t longest_lock_name = 512;

void validate_name(std::string_view name, std::size_t longest = 64);
/// What a kernel's rule is made of.
void validate_arithmetic(const Limit& limit);
/// For a `Limiter` or `KeyedLimiter`.
void validate_plain(const Limit& limit);
/// For a policy, but for its key and name. `phone_country` may be zero.
void validate(const Limit& limit, int phone_country);
void validate(const Failure& failure);
void validate(const Idempotent& idempotent);
void validate(const Lock& lock);
void validate(const Concurrency& concurrency);
/// For a policy that has `defer`.
void validate_defer(const Policy& policy, const StoreOptions& store);
/// That locks of one name can meet.
void validate_lock_names(const std::map<std::string, Policy>& policies);
void validate(const StoreOptions& store);
void validate_listeners(const Rules& rules);
/// For rules that have a `gateway`, and are valid otherwise.
void validate_gateway(const Rules& rules, const EngineOptions& options);
/// A policy for `Engine::guard`, whose calls may name their own user.
void validate(std::string_view name, const Policy& policy, const EngineOptions& options);
/// Rules for an engine with these options. A policy without `match` is reached only through a
/// `Guard`, so it needs no `user` source.
void validate(const Rules& rules, const EngineOptions& options);
/// Rules from a file.
void validate(const Rules& rules, const RulesContext& context);
void validate(const Upstream& upstream);
void validate(const Fallback& fallback);
void validate(const Refusal& refusal);

/// `options` with what the rules set in place of its own.
[[nodiscard]] EngineOptions overlay(EngineOptions options, const Rules& rules);

}  // namespace sluice::detail
