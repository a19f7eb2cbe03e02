#include "guard/plan.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "key/key_text.hpp"
#include "rules/identity.hpp"
#include "rules/overrides.hpp"
#include "rules/shard.hpp"
#include "store/open.hpp"
#include "text/duration.hpp"

namespace sluice::detail {
namespace {

constexpr std::int64_t default_ceiling = 1000;

/// "KIND:NAME", with the name as a key's value would be.
std::string claim_root(std::string_view kind, std::string_view name) {
  KeyBuffer text;
  append_segment(text, name);
  return fmt::format("{}:{}", kind, text_of(text));
}

/// The key of a lock, up to its values.
std::string lock_root(std::string_view name, LockNaming naming, bool has_values) {
  if (naming == LockNaming::lock4j) return fmt::format("lock4j:{}#", name);
  return (naming == LockNaming::sluice ? claim_root("lock", name) : std::string(name)) +
         (has_values ? ":" : "");
}

KeyUse lock_key_use(LockNaming naming) {
  return naming == LockNaming::sluice   ? KeyUse::claim
         : naming == LockNaming::lock4j ? KeyUse::lock4j
                                        : KeyUse::redisson;
}

/// Whether calls that its limits admit are often refused later, and given back.
bool refuses_late(const Policy& policy) {
  return policy.concurrency || policy.max_cpu || (policy.upstream && policy.upstream->breaker);
}

PlannedLimit plan_limit(const Plan& plan, const Limit& limit) {
  Store& store = *plan.runtime().store;
  const MeterSpec spec{
      .policy = plan.name,
      .identity = limit_identity(limit),
      .rule = make_rule(limit),
      .named = !limit.name.empty(),
      .calendar =
          limit.align.empty() ? nullptr : std::make_shared<Calendar>(limit.align, limit.per),
      .dry_run = limit.dry_run,
      .refundable = limit.counts != Counts::all || limit.max_wait || refuses_late(plan.policy),
      .on_store_error = limit.dry_run ? OnStoreError::allow : plan.policy.on_store_error,
      .sync = to_micros(limit.sync.value_or(Duration())),
  };
  const auto beside = [&](std::string_view aspect, const Rule& rule) {
    MeterSpec other = spec;
    other.rule = rule;
    other.aspect = aspect;
    other.sync = aspect.empty() ? spec.sync : 0;
    other.refundable = aspect.empty() && spec.refundable;
    return store.meter(std::move(other));
  };
  std::map<std::int64_t, Meters> by_count;
  const auto meters = [&](std::int64_t count) {
    const auto [entry, is_new] = by_count.try_emplace(count);
    if (!is_new) return entry->second;
    Limit counted = with_count(limit, count);
    entry->second.spent = beside("", make_rule(counted));
    counted.max_wait.reset();
    if (limit.ban && limit.counts == Counts::failures)
      entry->second.settled = beside("failed", make_rule(counted));
    return entry->second;
  };

  KeyExpression key(limit.key);
  const std::string rate = fmt::format("{} per {}", limit.count, format_duration(limit.per));
  const std::string series_name = plan.name + "\n" + spec.identity;
  PlannedLimit planned{
      .given = limit,
      .key = key,
      .repeats_key = false,
      .label = limit.name.empty() ? fmt::format("{} by {}", rate, key.text()) : limit.name,
      .description = limit.name.empty() ? rate : fmt::format("{}: {}", limit.name, rate),
      .meters = meters(limit.count),
      .overrides = {},
      .ban = limit.ban ? beside("ban", make_rule(*limit.ban)) : nullptr,
      .counters = plan.monitor->counters.get(series_name, std::size_t{LimitCells::width}),
      .tag = std::hash<std::string>()(series_name + "\n" + key.text()),
  };
  for (const auto& [subject, count] :
       overridden_subjects(limit, plan.context->keys.phone_country())) {
    planned.overrides.emplace(subject, meters(count));
  }
  return planned;
}

void plan_limits(Plan& plan, const std::vector<Limit>& limits) {
  for (const Limit& limit : limits) {
    PlannedLimit planned = plan_limit(plan, limit);
    (limit.dry_run ? plan.wants_body : plan.needs_body) |= planned.key.needs_body();
    plan.is_elaborate |= limit.counts != Counts::all || limit.max_wait;
    const auto alike =
        std::find_if(plan.limits.rbegin(), plan.limits.rend(), [&](const PlannedLimit& other) {
          return other.key.text() == planned.key.text() &&
                 other.given.on_missing == limit.on_missing;
        });
    planned.repeats_key = alike != plan.limits.rend();
    plan.limits.insert(planned.repeats_key ? alike.base() : plan.limits.end(), std::move(planned));
  }
}

void plan_signature(Plan& plan, const Signature& signature) {
  Store& store = *plan.runtime().store;
  const Verifier& verifier =
      plan.verifier.emplace(signature, plan.context->apps, nonce_watch_of(store));
  // A nonce is spent for every policy, since not every scheme signs the path.
  // No policy's name holds a line break, so these accounts are no policy's.
  plan.once = verifier.redelivers()
                  ? PlannedClaim{store.space({ClaimKind::record, plan.name}),
                                 claim_root("delivery", plan.name),
                                 {}}
                  : PlannedClaim{store.space({ClaimKind::nonce, "\nnonces"}), "nonce", {}};
  if (verifier.uses_stored_secrets())
    plan.stored_secrets = store.space({.kind = ClaimKind::secret, .foreign = true});
  plan.needs_body = true;
  if (signature.scheme != Scheme::sha256_params) return;
  plan.portable_age = to_micros(verifier.max_age());
  std::atomic<Micros>& longest = plan.runtime().longest_portable_age;
  longest = std::max(longest.load(), *plan.portable_age);
}

void plan_lock(Plan& plan, const Lock& lock) {
  const bool foreign = lock.naming != LockNaming::sluice;
  plan.lock.space = plan.runtime().store->space({ClaimKind::lock, "\nlocks", foreign});
  // So that a client that is slow to send a body does not hold the lock meanwhile.
  plan.wants_body = true;
  const KeyExpression key(lock.key, lock_key_use(lock.naming));
  if (key.text() != "global") plan.lock.key = key;
  plan.lock.root =
      lock_root(lock.name.empty() ? plan.name : lock.name, lock.naming, plan.lock.key.has_value());
}

void plan_concurrency(Plan& plan, const Concurrency& concurrency) {
  plan.gate = plan.runtime().gates.get(plan.name);
  plan.cap = {concurrency.max.value_or(default_ceiling), concurrency.adaptive};
  plan.place = {nullptr, claim_root("calls", plan.name) + ":", KeyExpression(concurrency.key)};
  if (!concurrency.shared || !plan.runtime().options.is_shared) return;
  // Without the store, this node's gate is what is left of the cap.
  const auto on_error = plan.policy.on_store_error == OnStoreError::reject ? OnStoreError::reject
                                                                           : OnStoreError::allow;
  plan.place.space = plan.runtime().store->space(
      {.kind = ClaimKind::slot, .holders = plan.cap.max, .on_store_error = on_error});
}

std::shared_ptr<const PolicySeries> series_of(const Plan& plan) {
  PolicySeries series{plan.name, plan.counters, plan.policy.fallback.has_value(), {}, {}};
  if (plan.gate) series.in_flight = [gate = plan.gate] { return gate->in_flight(); };
  for (const PlannedLimit& limit : plan.limits) {
    series.limits.push_back({limit.meters.spent->spec().identity, limit.label, limit.key,
                             limit.given.dry_run, limit.tag, limit.counters});
  }
  return std::make_shared<PolicySeries>(std::move(series));
}

}  // namespace

std::string lock_key(std::string_view name, LockNaming naming,
                     const std::vector<std::string>& values) {
  KeyBuffer text;
  for (const std::string& value : values) {
    if (&value != values.data()) text.push_back(separator_of(lock_key_use(naming)));
    naming == LockNaming::sluice ? append_segment(text, value) : text.append(value);
  }
  return lock_root(name, naming, !values.empty()) + fmt::to_string(text);
}

Plan::Plan(std::string_view policy_name, const Policy& given, std::shared_ptr<const Context> shared)
    : context(std::move(shared)),
      name(policy_name),
      policy(given),
      monitor(&runtime().monitor),
      counters(monitor->counters.get(name, PolicyCells::width)),
      shard(shard_key(given)),
      lists(given, context->keys.phone_country()) {
  policy.limits = {};
  policy.deny = policy.exempt = {};
  policy.allow.reset();
  plan_limits(*this, given.limits);
  if (policy.signature) plan_signature(*this, *policy.signature);
  if (policy.idempotent) {
    idempotent = {runtime().store->space({.kind = ClaimKind::record,
                                          .account = name,
                                          .on_store_error = policy.idempotent->on_store_error}),
                  claim_root("idempotent", name) + ":",
                  KeyExpression(policy.idempotent->key, KeyUse::claim)};
    needs_body |= policy.idempotent->replay;
  }
  wants_body |= policy.defer.has_value();
  if (policy.lock) plan_lock(*this, *policy.lock);
  if (policy.concurrency) plan_concurrency(*this, *policy.concurrency);
  if (policy.max_cpu) shedder = std::make_unique<CpuShedder>(*policy.max_cpu, runtime().cpu_load());

  for (const PlannedClaim* claim : {&idempotent, &lock, &place})
    needs_body |= claim->key && claim->key->needs_body();
  for (const KeyExpression& key : lists.keys()) needs_body |= key.needs_body();
  is_elaborate |=
      policy.signature || policy.idempotent || policy.lock || policy.concurrency || policy.max_cpu;
  series = series_of(*this);
}

}  // namespace sluice::detail
