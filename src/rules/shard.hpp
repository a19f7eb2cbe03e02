#pragma once

#include <optional>

#include <sluice/policy.hpp>

#include "key/expression.hpp"

namespace sluice::detail {

/// A policy's `shard_by`, spelt as its keys spell it, so that one subject always has one shard.
/// Throws `ConfigError` with an empty `where` unless every key holds the field alike.
[[nodiscard]] std::optional<KeyExpression> shard_key(const Policy& policy);

}  // namespace sluice::detail
