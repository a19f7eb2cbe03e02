#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sluice/engine.hpp>
#include <sluice/policy.hpp>

#include "guard/runtime.hpp"
#include "key/expression.hpp"
#include "key/settings.hpp"
#include "metrics/series.hpp"
#include "rules/lists.hpp"
#include "signature/verifier.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// What the plans made under one set of options share.
struct Context {
  Context(const EngineOptions& options, std::shared_ptr<Runtime> running)
      : runtime(std::move(running)), keys(options), apps(options.apps), store(options.store) {}

  std::shared_ptr<Runtime> runtime;
  KeySettings keys;
  Apps apps;
  StoreOptions store;
};

/// A limit at one count.
struct Meters {
  std::shared_ptr<const Meter> spent;
  /// For a ban on failures: those that have ended, without the calls in flight.
  std::shared_ptr<const Meter> settled;
};

struct PlannedLimit {
  Limit given;
  KeyExpression key;
  /// Whether the limit before it reads the same key, which is then read once.
  bool repeats_key;
  /// For `Rejection::limit`.
  std::string label;
  /// For `explain`.
  std::string description;
  Meters meters;
  /// By subject.
  std::map<std::string, Meters, std::less<>> overrides;
  std::shared_ptr<const Meter> ban;
  /// As in its `LimitSeries`.
  std::shared_ptr<Counters> counters;
  std::uint64_t tag;
};

/// How a policy names one kind of claim.
struct PlannedClaim {
  std::shared_ptr<const ClaimSpace> space;
  /// The start of each key.
  std::string root;
  /// The rest, if there is any.
  std::optional<KeyExpression> key;
};

/// A valid policy, compiled. Immutable, but for what counts its calls.
struct Plan : std::enable_shared_from_this<Plan> {
  Plan(std::string_view policy_name, const Policy& given, std::shared_ptr<const Context> shared);

  [[nodiscard]] Runtime& runtime() const { return *context->runtime; }

  /// First, so that the store outlives the meters.
  std::shared_ptr<const Context> context;
  std::string name;
  /// Without its limits and lists.
  Policy policy;
  std::vector<PlannedLimit> limits;
  /// Null if its calls are no decisions to report, as a `Mutex`'s are not.
  Monitor* monitor;
  std::shared_ptr<Counters> counters;
  std::shared_ptr<const PolicySeries> series;
  std::optional<KeyExpression> shard;
  Lists lists;

  std::optional<Verifier> verifier;
  /// Of nonces or deliveries.
  PlannedClaim once;
  /// Its `max_age`, if its scheme signs no path.
  std::optional<Micros> portable_age;
  std::shared_ptr<const ClaimSpace> stored_secrets;
  PlannedClaim idempotent;
  PlannedClaim lock;

  /// Its space is null unless the cap is shared.
  PlannedClaim place;
  std::shared_ptr<Gate> gate;
  Gate::Cap cap;
  std::unique_ptr<CpuShedder> shedder;

  /// Whether a request with an unread body must be refused, and whether it is read if it fits.
  bool needs_body = false;
  bool wants_body = false;
  /// Whether it has more than limits that are decided once and for all.
  bool is_elaborate = false;
  /// How many of its calls are waiting.
  mutable std::atomic<std::int64_t> waiting = 0;
};

/// The key of a lock, as a policy that read these values would name it.
[[nodiscard]] std::string lock_key(std::string_view name, LockNaming naming,
                                   const std::vector<std::string>& values);

}  // namespace sluice::detail
