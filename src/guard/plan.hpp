#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/engine.hpp>
#include <sluice/policy.hpp>

#include "key/expression.hpp"
#include "key/settings.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// What the plans made under one set of options share.
struct Context {
  Context(const EngineOptions& options, std::shared_ptr<Store> opened)
      : store(std::move(opened)), keys(options) {}

  std::shared_ptr<Store> store;
  KeySettings keys;
};

struct PlannedLimit {
  KeyExpression key;
  OnMissing on_missing;
  /// Whether the limit before it reads the same key, which is then read once.
  bool repeats_key;
  /// For `Rejection::limit`.
  std::string label;
  /// For `explain`.
  std::string description;
  std::string message;
  std::shared_ptr<const Meter> meter;
};

/// A valid policy, compiled. Immutable.
struct Plan : std::enable_shared_from_this<Plan> {
  Plan(std::string_view policy_name, const Policy& policy, std::shared_ptr<const Context> shared);

  /// First, so that the store outlives the meters.
  std::shared_ptr<const Context> context;
  std::string name;
  std::vector<PlannedLimit> limits;
  std::optional<KeyExpression> shard;
  bool needs_body = false;
};

}  // namespace sluice::detail
