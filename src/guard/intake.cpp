#include "guard/intake.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "guard/refusals.hpp"
#include "guard/work_record.hpp"
#include "key/headers.hpp"
#include "key/key_text.hpp"
#include "rules/spelling.hpp"

namespace sluice::detail {
namespace {

std::string_view cause_of(Verdict::Kind kind) {
  switch (kind) {
    case Verdict::Kind::stale:
      return "stale";
    case Verdict::Kind::unknown_app:
      return "unknown app";
    case Verdict::Kind::mismatch:
      return "mismatch";
    case Verdict::Kind::unsigned_content:
      return "unsigned content";
    default:
      return "malformed";
  }
}

/// Each step returns false once `result_` is settled.
class CallReader {
 public:
  CallReader(std::span<const Applied> policies, const Call& call, Findings& findings, Order& order)
      : policies_(policies),
        call_(call),
        findings_(findings),
        order_(order),
        group_(order.group),
        reader_(policies.front().plan->context->keys, call) {
    if (findings.user) reader_.set_user(*findings.user);
    reader_.collect_into(findings.caller);
  }

  Intake read() {
    bool has_lists = false;
    for (const Applied& policy : policies_) {
      order_.is_elaborate |= policy.plan->is_elaborate;
      has_lists |= !policy.plan->lists.empty();
    }
    if ((has_lists || order_.is_elaborate) && !screen(has_lists)) return result_;
    for (const Applied& policy : policies_) {
      if (!read_limits(policy)) return result_;
    }
    if (findings_.rejection) return keep_only_address_limits();
    return !order_.is_elaborate || read_claims() ? Intake::ordered : result_;
  }

 private:
  bool all(bool (CallReader::*step)(const Applied&)) {
    return std::ranges::all_of(policies_,
                               [&](const Applied& policy) { return (this->*step)(policy); });
  }

  [[gnu::noinline]] bool screen(bool has_lists) {
    return (!has_lists || all(&CallReader::screen_address)) && all(&CallReader::verify) &&
           (!has_lists || all(&CallReader::screen_values));
  }

  [[gnu::noinline]] bool read_claims() {
    if (!all(&CallReader::read_idempotency) || !all(&CallReader::read_lock) ||
        !all(&CallReader::read_place))
      return false;
    sort_claims();
    return true;
  }

  bool stop(Intake result) {
    result_ = result;
    return false;
  }

  bool refuse(const Plan& plan, Rejection rejection) {
    rejection.policy = plan.name;
    findings_.rejection = boxed(std::move(rejection));
    return stop(Intake::refused);
  }

  [[gnu::noinline]] bool go_on(const Plan& plan, KeyStatus status) {
    if (status == KeyStatus::refused) return refuse(plan, reader_.rejection());
    if (status != KeyStatus::needs_lookup) return true;
    findings_.session = reader_.session();
    return stop(Intake::needs_user);
  }

  KeyStatus read_key(const Applied& policy, const KeyExpression& key, OnMissing on_missing,
                     TextRange& range) {
    const std::size_t start = group_.text.size();
    const KeyStatus status = reader_.append(key, on_missing, policy.pattern, group_.text);
    range = group_.since(start);
    return status;
  }

  bool screen_address(const Applied& policy) {
    return !policy.plan->lists.refuses_address(reader_) || refuse(*policy.plan, forbidden());
  }

  bool screen_values(const Applied& policy) {
    const Plan& plan = *policy.plan;
    // With a bad signature the app is unknown, and 401 is the better answer.
    if (findings_.rejection) return true;
    if (plan.lists.deny) {
      const KeyStatus status = plan.lists.deny->find_value(reader_, policy.pattern);
      if (status != KeyStatus::skipped) return go_on(plan, status) && refuse(plan, forbidden());
    }
    if (!plan.lists.allow_has_values || plan.lists.allow->contains_address(reader_)) return true;
    const KeyStatus status = plan.lists.allow->find_value(reader_, policy.pattern);
    return status == KeyStatus::skipped ? refuse(plan, forbidden()) : go_on(plan, status);
  }

  bool verify(const Applied& policy) {
    const Plan& plan = *policy.plan;
    if (!plan.verifier || findings_.rejection) return true;
    Runtime& runtime = plan.runtime();
    const Duration wall = std::chrono::microseconds(wall_time(runtime.options.clock.get()));
    Verdict verdict = plan.verifier->verify(call_, wall);
    if (verdict.kind == Verdict::Kind::needs_secret) {
      const auto fetched = findings_.secrets.find(verdict.app);
      const auto secret = fetched != findings_.secrets.end()
                              ? fetched->second
                              : runtime.secrets.find(verdict.app, runtime.scheduler.now());
      if (!secret) {
        group_.claims = {{.space = plan.stored_secrets.get(),
                          .key = group_.keep(stored_secrets_key),
                          .record = group_.keep(verdict.app)}};
        return stop(Intake::needs_secret);
      }
      verdict = plan.verifier->verify(call_, wall, *secret);
    }
    if (verdict.kind != Verdict::Kind::valid) {
      findings_.rejection =
          boxed(unauthorized(plan, cause_of(verdict.kind), verdict.app, verdict.detail));
      return true;
    }
    if (findings_.app.empty()) findings_.app = verdict.app;
    reader_.set_app(findings_.app);
    claim_once(plan, verdict);
    return true;
  }

  void claim_once(const Plan& plan, const Verdict& verdict) {
    const std::size_t start = group_.keep(plan.once.root).offset;
    for (const std::string& part : {verdict.app, verdict.once}) {
      group_.text.push_back(':');
      append_segment(group_.text, part);
    }
    Claim claim{.space = plan.once.space.get(),
                .key = group_.since(start),
                .lifetime = to_micros(verdict.keep)};
    if (plan.portable_age)
      claim.lifetime += plan.runtime().longest_portable_age - *plan.portable_age;
    if (!plan.verifier->redelivers()) {
      order_.fresh_until = std::min(order_.fresh_until, verdict.fresh_until);
      return add_claim(claim, {&plan, Role::nonce, 0});
    }
    claim.record = group_.keep(running_record({}, {}));
    const Micros keep = std::exchange(claim.lifetime, work_lease);
    add_claim(claim, {&plan, Role::delivery, keep});
  }

  bool read_limits(const Applied& policy) {
    const Plan& plan = *policy.plan;
    if (const auto& exempt = plan.lists.exempt) {
      if (exempt->contains_address(reader_)) return true;
      const KeyStatus listed = exempt->find_value(reader_, policy.pattern);
      if (listed != KeyStatus::skipped) return go_on(plan, listed);
    }
    KeyStatus status = KeyStatus::skipped;
    bool is_missing = false;
    TextRange subject;
    TextRange shard;
    for (const PlannedLimit& limit : plan.limits) {
      if (!limit.repeats_key) {
        status = read_key(policy, limit.key, limit.given.on_missing, subject);
        is_missing = reader_.missed();
      }
      if (is_missing) note_missing(plan, limit);
      if (status != KeyStatus::found) [[unlikely]] {
        if (go_on_without(plan, limit, status)) continue;
        return false;
      }
      // The key holds this field, so it can be read.
      if (plan.shard && shard.size == 0) read_key(policy, *plan.shard, OnMissing::shared, shard);
      if (!add_charges(plan, limit, subject, shard)) return false;
    }
    return true;
  }

  [[gnu::noinline]] void note_missing(const Plan& plan, const PlannedLimit& limit) {
    if (!lacks_app(limit)) findings_.remarks.push_back({&plan, &limit, LimitCells::key_missing});
  }

  /// For a limit whose key was not found.
  [[gnu::noinline]] bool go_on_without(const Plan& plan, const PlannedLimit& limit,
                                       KeyStatus status) {
    if (status == KeyStatus::needs_lookup) return go_on(plan, status);
    return status == KeyStatus::skipped || lacks_app(limit) ||
           refuse_by(plan, limit, reader_.rejection());
  }

  /// A bad signature leaves `app` missing, and has its own refusal.
  [[nodiscard]] bool lacks_app(const PlannedLimit& limit) const {
    return findings_.rejection && limit.key.uses(FieldKind::app);
  }

  /// A dry run only notes that it would.
  bool refuse_by(const Plan& plan, const PlannedLimit& limit, Rejection rejection) {
    findings_.remarks.push_back(
        {&plan, &limit, limit.given.dry_run ? LimitCells::would_refuse : LimitCells::refused});
    rejection.limit = limit.label;
    return limit.given.dry_run || refuse(plan, std::move(rejection));
  }

  bool add_charges(const Plan& plan, const PlannedLimit& limit, TextRange subject,
                   TextRange shard) {
    const Meters* meters =
        limit.overrides.empty() ? &limit.meters : meters_for(limit, group_.view(subject));
    if (call_.cost != 1 && !is_affordable(limit, *meters)) return refuse_cost(plan, limit);
    add_charge({&plan, &limit, meters}, *meters->spent, subject, shard).cost =
        limit.given.cost * call_.cost;
    if (call_.http != nullptr && limit.given.clear_on_success) check_spelling(plan);
    if (limit.ban) add_charge({&plan, &limit, nullptr}, *limit.ban, subject, shard);
    return true;
  }

  [[gnu::noinline]] static const Meters* meters_for(const PlannedLimit& limit,
                                                    std::string_view subject) {
    const auto found = limit.overrides.find(subject);
    return found != limit.overrides.end() ? &found->second : &limit.meters;
  }

  [[nodiscard]] bool is_affordable(const PlannedLimit& limit, const Meters& meters) const {
    return call_.cost >= 1 && call_.cost <= most(meters.spent->spec().rule) / limit.given.cost;
  }

  [[gnu::noinline]] bool refuse_cost(const Plan& plan, const PlannedLimit& limit) {
    return refuse_by(plan, limit,
                     {.reason = Reason::limited,
                      .message = "The call's cost is outside what the limit could ever admit."});
  }

  [[gnu::noinline]] void check_spelling(const Plan& plan) {
    const auto is_spelt = [&](const std::string& pattern) {
      return is_spelt_as(pattern, *call_.http);
    };
    order_.may_clear &=
        plan.policy.match.empty() || std::ranges::any_of(plan.policy.match, is_spelt);
  }

  /// Filled in place, as copying a struct that was just written stalls the processor.
  Charge& add_charge(Order::ChargeSource source, const Meter& meter, TextRange subject,
                     TextRange shard) {
    order_.charges.emplace_back() = source;
    Charge& charge = group_.charges.emplace_back();
    charge.meter = &meter;
    charge.subject = subject;
    charge.shard = shard;
    return charge;
  }

  [[gnu::noinline]] Intake keep_only_address_limits() {
    group_.claims.clear();
    order_.claims.clear();
    for (std::size_t i = order_.charges.size(); i-- > 0;) {
      const PlannedLimit& limit = *order_.charges[i].limit;
      if (limit.key.text() == "ip" && limit.given.counts != Counts::successes) continue;
      order_.charges.erase(order_.charges.nth(i));
      group_.charges.erase(group_.charges.nth(i));
    }
    return Intake::unauthorized;
  }

  bool read_idempotency(const Applied& policy) {
    const Plan& plan = *policy.plan;
    if (!plan.idempotent.space) return true;
    const Idempotent& rule = *plan.policy.idempotent;
    const KeyExpression& key = *plan.idempotent.key;
    KeyBuffer caller;
    if (!go_on(plan, append_identity(reader_, caller))) return false;
    const std::size_t identity_size = caller.size();
    const bool scopes_by_caller = key.uses(FieldKind::request);
    if (scopes_by_caller || rule.replay) append_unverified(reader_, call_, caller);

    const std::size_t start = group_.keep(plan.idempotent.root).offset;
    group_.keep(text_of(caller).substr(0, scopes_by_caller ? caller.size() : identity_size));
    if (!go_on(plan, reader_.append(key, OnMissing::reject, policy.pattern, group_.text)))
      return false;
    const Micros window = to_micros(rule.window);
    // A crash leaves the outcome unknown, so the claim is written to outlast its window.
    Claim claim{.space = plan.idempotent.space.get(),
                .key = group_.since(start),
                .lifetime = window + work_lease};
    static const KeyExpression whole_request("request");
    KeyBuffer payload;
    if (rule.replay) {
      reader_.append(whole_request, OnMissing::reject, {}, payload);
      payload.append(find_header(headers_of(call_), "Host").text);
    }
    claim.record = group_.keep(running_record(text_of(payload), text_of(caller)));
    add_claim(claim, {&plan, Role::idempotent, window});
    return true;
  }

  bool read_lock(const Applied& policy) {
    const Plan& plan = *policy.plan;
    if (!plan.lock.space) return true;
    const Lock& rule = *plan.policy.lock;
    const std::size_t start = group_.keep(plan.lock.root).offset;
    if (plan.lock.key && !go_on(plan, reader_.append(*plan.lock.key, OnMissing::reject,
                                                     policy.pattern, group_.text)))
      return false;
    add_claim({.space = plan.lock.space.get(),
               .key = group_.since(start),
               .lifetime = to_micros(std::min(rule.lease, rule.max_hold))},
              {&plan, Role::lock, to_micros(policy.lock_wait.value_or(rule.wait))});
    return true;
  }

  bool read_place(const Applied& policy) {
    const Plan& plan = *policy.plan;
    if (!plan.gate) {
      if (plan.shedder) order_.gates.push_back({&plan, {}});
      return true;
    }
    const std::size_t start = group_.keep(plan.place.root).offset;
    if (!go_on(plan, reader_.append(*plan.place.key, OnMissing::per_address, policy.pattern,
                                    group_.text)))
      return false;
    const TextRange key = group_.since(start);
    order_.gates.push_back({&plan, std::string(group_.view(key))});
    const Concurrency& rule = *plan.policy.concurrency;
    if (plan.place.space)
      add_claim({.space = plan.place.space.get(), .key = key, .lifetime = to_micros(rule.lease)},
                {&plan, Role::place, to_micros(rule.wait)});
    return true;
  }

  /// Two policies may name one lock or nonce, which is then claimed once, for the longer time.
  void add_claim(Claim claim, Order::ClaimSource source) {
    for (std::size_t i = 0; i < group_.claims.size(); ++i) {
      Claim& other = group_.claims[i];
      if (order_.claims[i].role != source.role || group_.view(other.key) != group_.view(claim.key))
        continue;
      if (source.role == Role::nonce) other.lifetime = std::max(other.lifetime, claim.lifetime);
      return;
    }
    claim.owner = group_.claims.empty() ? next_owner() : group_.claims.front().owner;
    group_.claims.push_back(std::move(claim));
    order_.claims.push_back(source);
  }

  /// By role, and locks by name, so that calls on a cluster take them in one order.
  void sort_claims() {
    const auto rank = [&](std::size_t i) {
      return std::pair(order_.claims[i].role, group_.view(group_.claims[i].key));
    };
    for (std::size_t next = 1; next < group_.claims.size(); ++next) {
      for (std::size_t i = next; i > 0 && rank(i) < rank(i - 1); --i) {
        std::swap(group_.claims[i], group_.claims[i - 1]);
        std::swap(order_.claims[i], order_.claims[i - 1]);
      }
    }
  }

  std::span<const Applied> policies_;
  const Call& call_;
  Findings& findings_;
  Order& order_;
  Group& group_;
  KeyReader reader_;
  Intake result_ = Intake::ordered;
};

}  // namespace

Intake read_call(std::span<const Applied> policies, const Call& call, Findings& findings,
                 Order& order) {
  return CallReader(policies, call, findings, order).read();
}

}  // namespace sluice::detail
