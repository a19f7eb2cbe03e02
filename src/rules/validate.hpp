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

/// `count`, `per`, `algorithm`, `burst` and `cells`: all that a plain limiter uses.
void validate_arithmetic(const Limit& limit);
void validate(const StoreOptions& store);
/// A policy for `Engine::guard`, whose calls may name their own user.
void validate(std::string_view name, const Policy& policy, const EngineOptions& options);
/// Rules for an engine with these options. A policy without `match` is reached only through a
/// `Guard`, so it needs no `user` source.
void validate(const Rules& rules, const EngineOptions& options);
/// Rules from a file.
void validate(const Rules& rules, const RulesContext& context);
void validate(const Upstream& upstream);
void validate(const Refusal& refusal);

/// `options` with what the rules set in place of its own.
[[nodiscard]] EngineOptions overlay(EngineOptions options, const Rules& rules);

}  // namespace sluice::detail
