#include "callers/survey.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include <sluice/error.hpp>

#include "callers/description.hpp"
#include "rules/pattern.hpp"

namespace sluice::detail {
namespace {

using Scope = CallerLimit::Scope;

/// Surveys one policy.
class Surveyor {
 public:
  /// `callers` begins with all that was given.
  Surveyor(const Ruleset& rules, const Plan& plan, std::deque<Description>& callers, Survey& survey)
      : rules_(rules), plan_(plan), callers_(callers), caller_(callers.front()), survey_(survey) {}

  void add_lists() {
    using Kind = CallerList::Kind;
    for (const auto& [kind, list] :
         {std::pair(Kind::deny, &plan_.lists.deny), std::pair(Kind::allow, &plan_.lists.allow),
          std::pair(Kind::exempt, &plan_.lists.exempt)}) {
      if (!*list) continue;
      CallerList shown{plan_.name, kind, caller_.is_in(**list)};
      if (!shown.listed) shown.needs = caller_.needs_of(**list);
      survey_.lists.push_back(std::move(shown));
    }
  }

  void add_limit(const PlannedLimit& limit, std::span<const RefusedCaller> refused) {
    subjects_.clear();
    const Description::Fit fit = caller_.fit(limit.key);
    for (Description& caller : callers_) {
      const Description::Fit own = caller.fit(limit.key);
      if (own.is_complete)
        add_counts(limit, caller, own.used.empty() ? Scope::shared : Scope::caller);
    }
    if (!fit.is_complete)
      survey_.counts.push_back({describe(limit, caller_, Scope::incomplete), &limit});
    if (fit.needs.empty() || std::ranges::count(fit.needs, "node") > 0) return;
    // A call that lacks a field is counted for its address.
    if (limit.given.on_missing == OnMissing::per_address && caller_.fields().contains("ip") &&
        !limit.key.uses(FieldKind::request))
      add_counts(limit, caller_, Scope::related);
    for (const RefusedCaller& other : refused) {
      if (other.policy == plan_.name && other.limit == limit.label)
        add_if_related(limit, fit, other);
    }
  }

  void add_claim(CallerClaim::Kind kind, const PlannedClaim& claim) {
    if (!claim.space) return;
    const Description::Fit fit = claim.key ? caller_.fit(*claim.key) : Description::Fit{};
    CallerClaim shown{.policy = plan_.name, .kind = kind, .needs = fit.needs};
    if (!fit.is_complete) return survey_.holds.push_back({shown});
    const bool is_scoped = kind == CallerClaim::Kind::idempotent;
    const std::string scope = is_scoped ? caller_.identity() : "";
    if (is_scoped && plan_.verifier && !caller_.fields().contains("app"))
      shown.needs.emplace_back("app");
    if (is_scoped && plan_.context->keys.has_user_source() && !caller_.fields().contains("user"))
      shown.needs.emplace_back("user");
    for (const std::string& pattern : patterns_for(claim.key)) {
      shown.key = claim.root + scope + (claim.key ? caller_.read(*claim.key, pattern) : "");
      survey_.holds.push_back({shown, claim.space.get(), fit.used.empty() && scope.empty()});
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> patterns_for(
      const std::optional<KeyExpression>& key) const {
    if (!key || !key->uses(FieldKind::route) || plan_.policy.match.empty()) return {""};
    std::vector<std::string> patterns;
    patterns.reserve(plan_.policy.match.size());
    for (const std::string& match : plan_.policy.match) patterns.push_back(Pattern(match).text);
    return patterns;
  }

  CallerLimit describe(const PlannedLimit& limit, Description& caller, Scope scope) const {
    return {.policy = plan_.name,
            .limit = limit.label,
            .key = limit.key.text(),
            .scope = scope,
            .needs = caller_.fit(limit.key).needs,
            .fields = caller.fit(limit.key).used,
            .count = limit.given.count,
            .per = limit.given.per,
            .dry_run = limit.given.dry_run,
            .exempt = plan_.lists.exempt && caller.is_in(*plan_.lists.exempt)};
  }

  void add_counts(const PlannedLimit& limit, Description& caller, Scope scope) {
    for (const std::string& pattern : patterns_for(limit.key)) {
      Survey::Count count{describe(limit, caller, scope), &limit, &limit.meters};
      CallerLimit& shown = count.shown;
      shown.subject = caller.read(limit.key, pattern, limit.given.on_missing);
      if (!subjects_.insert(shown.subject).second) continue;
      if (plan_.shard) count.shard = caller.read(*plan_.shard, pattern, OnMissing::shared);
      if (const auto found = limit.overrides.find(shown.subject); found != limit.overrides.end()) {
        count.meters = &found->second;
        const Rule& rule = count.meters->spent->spec().rule;
        shown.count = bucket_of(rule) != nullptr ? bucket_of(rule)->count : most(rule);
        shown.overridden = true;
      }
      survey_.counts.push_back(std::move(count));
    }
  }

  /// It is if the fields that were given, put in place of its own, leave its key as it is.
  void add_if_related(const PlannedLimit& limit, const Description::Fit& fit,
                      const RefusedCaller& refused) try {
    const std::vector<std::string> known = nameable_fields(rules_);
    CallerFields theirs;
    for (const CallerField& field : refused.caller) {
      if (std::ranges::count(known, field.name) > 0 && is_nameable(field))
        theirs[field.name] = field.value;
    }
    Description other(as_the_rules_name(theirs, rules_), *plan_.context);
    const Description::Fit their_fit = other.fit(limit.key);
    const auto is_theirs = [&](const auto& given) { return their_fit.used.contains(given.first); };
    if (!their_fit.is_complete || fit.used.empty() || !std::ranges::all_of(fit.used, is_theirs))
      return;
    CallerFields merged = caller_.fields();
    merged.insert(their_fit.used.begin(), their_fit.used.end());
    Description both(std::move(merged), *plan_.context);
    if (both.read(limit.key) == other.read(limit.key)) add_counts(limit, both, Scope::related);
  } catch (const ConfigError&) {  // NOLINT(bugprone-empty-catch)
    // It was refused under other rules, and names nobody under these.
  }

  const Ruleset& rules_;
  const Plan& plan_;
  std::deque<Description>& callers_;
  Description& caller_;
  Survey& survey_;
  /// Those of the present limit, so far.
  std::set<std::string> subjects_;
};

/// The caller, and the same without what `or` may do without: signed out, say.
std::deque<Description> guises_of(const CallerFields& fields, const Context& context) {
  std::deque<Description> guises;
  guises.emplace_back(fields, context);
  for (const char* verified : {"user", "app"}) {
    for (std::size_t i = guises.size(); i-- > 0;) {
      CallerFields fewer = guises[i].fields();
      if (fewer.erase(verified) > 0) guises.emplace_back(std::move(fewer), context);
    }
  }
  return guises;
}

void check_query(const Ruleset& rules, const CallerQuery& query) {
  const auto is_meant = [&](const Ruleset::Entry& entry) {
    return entry.plan->name == query.policy;
  };
  if (!query.policy.empty() && std::ranges::none_of(rules.policies, is_meant))
    throw ConfigError("policy",
                      fmt::format("\"{}\" is not in force; check its name", query.policy));
  if (query.shared && query.policy.empty())
    throw ConfigError("shared", "would reset every policy's count of everybody; name one policy");
  if (query.fields.empty() && !query.shared)
    throw ConfigError("fields", "name nobody; give one, such as ip=203.0.113.5");
}

}  // namespace

Survey survey(const Ruleset& rules, const CallerQuery& query,
              std::span<const RefusedCaller> refused) {
  check_query(rules, query);
  std::deque<Description> callers =
      guises_of(as_the_rules_name(query.fields, rules), *rules.context);
  Survey found;
  for (const Ruleset::Entry& entry : rules.policies) {
    const Plan& plan = *entry.plan;
    if (!query.policy.empty() && plan.name != query.policy) continue;
    Surveyor surveyor(rules, plan, callers, found);
    surveyor.add_lists();
    for (const PlannedLimit& limit : plan.limits) surveyor.add_limit(limit, refused);
    surveyor.add_claim(CallerClaim::Kind::idempotent, plan.idempotent);
    surveyor.add_claim(CallerClaim::Kind::lock, plan.lock);
  }
  return found;
}

}  // namespace sluice::detail
