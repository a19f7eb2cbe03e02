#include <algorithm>
#include <charconv>
#include <limits>
#include <numeric>
#include <utility>

#include <sluice/engine.hpp>
#include <sluice/rehearsal.hpp>

#include "guard/ruleset.hpp"
#include "rehearsal/adaptation.hpp"
#include "rehearsal/examiner.hpp"
#include "store/memory/fingerprint.hpp"
#include "text/duration.hpp"

namespace sluice {
namespace {

using detail::Admission;
using detail::FieldKind;
using Kind = LimitVerdict::Kind;

std::vector<RehearsedLimit> limits_of(const Rules& rules) {
  const auto is_shared = [](const detail::KeyField& field) {
    return field.kind == FieldKind::global || field.kind == FieldKind::route ||
           field.kind == FieldKind::node;
  };
  std::vector<RehearsedLimit> limits;
  std::size_t index = 0;
  for (const auto& [name, policy] : rules.policies) {
    for (const Limit& limit : policy.limits) {
      const detail::KeyExpression key(limit.key);
      const std::string label = fmt::format("{} per {} by {}", limit.count,
                                            detail::format_duration(limit.per), key.text());
      limits.push_back({index, limit.name.empty() ? label : limit.name, limit,
                        std::ranges::all_of(key.fields(), is_shared)});
      limits.back().limit.key = key.text();
    }
    ++index;
  }
  return limits;
}

/// The index by which an adaptation has named a limit.
std::size_t index_in(std::string_view name) {
  std::size_t index = 0;
  std::from_chars(name.begin(), name.end(), index);
  return index;
}

/// The rules for one kind of line. All kinds count together, as a limit has one name in them all.
struct Variant {
  detail::Evidence evidence;
  detail::Adaptation adaptation;
  std::shared_ptr<const detail::Ruleset> compiled;
  /// For each policy.
  std::vector<std::uint64_t> matched;
  std::vector<std::uint64_t> preflights;
  /// For each limit. Null if this kind of line never has what it needs.
  std::vector<const detail::PlannedLimit*> planned;
  std::vector<std::uint64_t> left_out;
};

/// Keeps them in the order of their policies and limits.
void add_gap(std::vector<Gap>& gaps, Gap gap) {
  if (gap.requests == 0) return;
  const auto same = std::ranges::find_if(gaps, [&](const Gap& other) {
    return other.policy == gap.policy && other.limit == gap.limit && other.text == gap.text;
  });
  if (same != gaps.end()) same->requests += gap.requests;
  if (same != gaps.end()) return;
  const auto subject = [](const Gap& each) { return std::pair(each.policy, each.limit); };
  const auto place = std::ranges::upper_bound(gaps, subject(gap), {}, subject);
  gaps.insert(place, std::move(gap));
}

}  // namespace

class Rehearsal::Impl {
 public:
  Impl(const Rules& rules, const RehearsalOptions& options)
      : limits(limits_of(rules)),
        examiner(rules, options),
        rules_(rules),
        engine_(engine_options()),
        first_limit_(rules.policies.size() + 1) {
    for (const RehearsedLimit& limit : limits) ++first_limit_[limit.policy + 1];
    std::partial_sum(first_limit_.begin(), first_limit_.end(), first_limit_.begin());
  }

  void decide(const LoggedRequest& logged, Verdicts& verdicts) {
    if (const Duration gone = logged.time - clock_->steady(); gone > Duration())
      clock_->advance(gone);
    logged_ = &logged;
    verdicts_ = &verdicts;
    verdicts_->policies.clear();
    verdicts_->limits.clear();
    const auto [evidence, user] = examiner.examine(logged);
    Variant& variant = variant_for(evidence);
    const HttpRequest request = detail::request_of(logged);
    detail::RouteMatches matched = variant.compiled->routes.match(request);
    verdicts_->rejection = std::move(matched.rejection);

    boost::container::small_vector<detail::Applied, 4> policies;
    for (const detail::RouteMatch& match : matched.matches) {
      verdicts_->policies.push_back(match.policy);
      ++(matched.preflight ? variant.preflights : variant.matched)[match.policy];
      detail::Applied& applied = policies.emplace_back();
      applied.plan = variant.compiled->policies[match.policy].plan.get();
      applied.pattern = {match.pattern, match.values};
    }
    if (logged.is_masked && logged.status != 0 && logged.status != 429) {
      verdicts_->rejection = Rejection{.reason = static_cast<Reason>(logged.status),
                                       .message = "As the decision log records."};
    } else if (!policies.empty() && !matched.preflight) {
      admit(variant, {policies.data(), policies.size()}, {.user = user, .http = &request});
    }
  }

  [[nodiscard]] std::vector<Gap> gaps() const {
    std::vector<Gap> gaps;
    for (const Variant& variant : variants_) {
      for (std::size_t i = 0; i < limits.size(); ++i) {
        add_gap(gaps, {limits[i].policy, i, "left out: " + variant.adaptation.limits[i].lacks,
                       variant.left_out[i]});
      }
      for (Gap gap : variant.adaptation.gaps) {
        gap.requests = variant.matched[gap.policy];
        add_gap(gaps, std::move(gap));
      }
      for (std::size_t i = 0; i < variant.preflights.size(); ++i) {
        add_gap(gaps, {.policy = i,
                       .text = "left out: OPTIONS is taken for a CORS preflight",
                       .requests = variant.preflights[i]});
      }
    }
    return gaps;
  }

  const std::vector<RehearsedLimit> limits;
  detail::Examiner examiner;

 private:
  EngineOptions engine_options() {
    // Overflow counters would refuse by a hash that differs from run to run.
    EngineOptions options{.store = {.max_keys = std::numeric_limits<std::uint32_t>::max()},
                          .user = {.callback = [](const Call&) { return std::nullopt; }},
                          .clock = clock_,
                          .log = [](LogLevel, std::string_view) {}};
    for (const RehearsedLimit& limit : limits) {
      const detail::KeyExpression key(limit.limit.key);
      for (const detail::KeyField& field : key.fields()) {
        options.fields[detail::stand_in_name(field)] =
            [this, kind = field.kind, name = detail::KeyField{field.kind, field.name}.text()](
                const Call&) { return detail::stand_in_value(*logged_, kind, name, client_); };
      }
    }
    return options;
  }

  Variant& variant_for(const detail::Evidence& evidence) {
    client_ = evidence.client;
    const auto known = std::ranges::find(variants_, evidence, &Variant::evidence);
    if (known != variants_.end()) return *known;
    detail::Adaptation adaptation = detail::adapt(rules_, evidence);
    engine_.load(adaptation.rules);
    Variant& variant = variants_.emplace_back(
        Variant{evidence, std::move(adaptation), detail::EngineAccess::rules(engine_),
                std::vector<std::uint64_t>(rules_.policies.size()),
                std::vector<std::uint64_t>(rules_.policies.size()),
                std::vector<const detail::PlannedLimit*>(limits.size()),
                std::vector<std::uint64_t>(limits.size())});
    for (const detail::Ruleset::Entry& entry : variant.compiled->policies) {
      for (const detail::PlannedLimit& limit : entry.plan->limits)
        variant.planned[index_in(limit.given.name)] = &limit;
    }
    return variant;
  }

  /// Drives the admission with a store that answers at once, and a queue that takes no time.
  void admit(Variant& variant, std::span<const detail::Applied> policies, const Call& call) {
    detail::Runtime& runtime = policies.front().plan->runtime();
    Admission admission(runtime, Admission::Refunds::if_holding);
    for (auto need = admission.read(policies, call); need != Admission::Need::nothing;
         need = admission.advance()) {
      if (need != Admission::Need::store) continue;
      (void)runtime.store->try_execute(admission.group());
      if (admission.group().action == detail::Action::spend) observe(variant, admission.group());
    }
    detail::HoldingPtr holding = admission.take_holding();
    const Permit permit = admission.permit(policies);
    if (holding) {
      const auto judge = [this](const detail::Plan& plan) { return ending_under(plan); };
      detail::Holding::finish(std::move(holding), judge, {}, [] {});
    }
    if (!permit) {
      verdicts_->rejection = permit.rejection();
      std::string& limit = verdicts_->rejection->limit;
      if (!limit.empty()) limit = limits[index_in(limit)].label;
      if (verdicts_->rejection->reason != Reason::limited) return;
    }
    for (std::size_t i = 0; i < policies.size(); ++i)
      count_left_out(variant, verdicts_->policies[i], policies[i], call);
  }

  [[nodiscard]] detail::Ending ending_under(const detail::Plan& plan) const {
    return detail::ending_of({.status = logged_->status}, plan.policy.failure);
  }

  void observe(const Variant& variant, const detail::Group& group) {
    verdicts_->key_text.assign(group.text.data(), group.text.size());
    const bool is_admitted = group.status == detail::GroupStatus::applied;
    for (const detail::Charge& charge : group.charges) {
      const detail::MeterSpec& spec = charge.meter->spec();
      const std::size_t index = index_in(spec.identity);
      const bool is_ban = !spec.aspect.empty();
      if (!is_ban) add_verdict(variant, index, charge);
      Kind& kind = verdicts_->limits.back().kind;
      if (detail::vetoes(charge)) {
        kind = is_ban ? Kind::banned : Kind::refused;
      } else if (is_admitted && !charge.reading.fits) {
        kind =
            variant.adaptation.limits[index].is_uncertain ? Kind::may_refuse : Kind::would_refuse;
      } else if (is_admitted && !is_ban && !spec.dry_run && limits[index].limit.max_wait &&
                 detail::delay(spec.rule, charge.reading) > 0) {
        kind = Kind::queued;
      }
    }
  }

  /// Filled in place, as copying a struct that was just written stalls the processor.
  void add_verdict(const Variant& variant, std::size_t index, const detail::Charge& charge) {
    const auto key =
        std::string_view(verdicts_->key_text).substr(charge.subject.offset, charge.subject.size);
    const bool repeats = !verdicts_->limits.empty() && verdicts_->limits.back().key == key;
    const std::uint64_t key_hash = repeats ? verdicts_->limits.back().key_hash : hash_(key);
    LimitVerdict& verdict = verdicts_->limits.emplace_back();
    verdict.limit = index;
    verdict.key = key;
    verdict.key_hash = key_hash;
    verdict.is_overridden = charge.meter != variant.planned[index]->meters.spent.get();
    if (const Counts counts = limits[index].limit.counts; counts != Counts::all) {
      const detail::Plan& plan = *variant.compiled->policies[limits[index].policy].plan;
      const Outcome attempt = ending_under(plan).attempt;
      verdict.counts =
          attempt == Outcome::unknown ||
          attempt == (counts == Counts::failures ? Outcome::failure : Outcome::success);
    }
  }

  void count_left_out(Variant& variant, std::size_t index, const detail::Applied& policy,
                      const Call& call) const {
    for (std::size_t limit = first_limit_[index]; limit < first_limit_[index + 1]; ++limit) {
      if (std::ranges::count(verdicts_->limits, limit, &LimitVerdict::limit) > 0) continue;
      if (is_exempt(policy, call)) return;
      ++variant.left_out[limit];
    }
  }

  static bool is_exempt(const detail::Applied& policy, const Call& call) {
    const auto& exempt = policy.plan->lists.exempt;
    if (!exempt) return false;
    detail::KeyReader reader(policy.plan->context->keys, call);
    return exempt->contains_address(reader) ||
           exempt->find_value(reader, policy.pattern) == detail::KeyStatus::found;
  }

  const Rules rules_;
  const std::shared_ptr<ManualClock> clock_ = std::make_shared<ManualClock>();
  Engine engine_;
  /// Where each policy's limits begin, and where the last one's end.
  std::vector<std::size_t> first_limit_;
  std::vector<Variant> variants_;
  const detail::Fingerprinter hash_;

  // Of the request being decided.
  const LoggedRequest* logged_ = nullptr;
  detail::Evidence::Client client_{};
  Verdicts* verdicts_ = nullptr;
};

Rehearsal::Rehearsal(const Rules& rules, const RehearsalOptions& options)
    : impl_(std::make_unique<Impl>(rules, options)) {}
Rehearsal::~Rehearsal() = default;

const std::vector<RehearsedLimit>& Rehearsal::limits() const { return impl_->limits; }
const std::vector<std::string>& Rehearsal::headers() const { return impl_->examiner.headers(); }
void Rehearsal::decide(const LoggedRequest& request, Verdicts& verdicts) {
  impl_->decide(request, verdicts);
}
std::vector<Gap> Rehearsal::gaps() const { return impl_->gaps(); }

}  // namespace sluice
