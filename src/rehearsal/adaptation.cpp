#include "rehearsal/adaptation.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <fmt/format.h>

#include "kernel/reading.hpp"
#include "text/ascii.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

/// The field that an entry of a list compares.
KeyField field_of_entry(std::string_view entry) {
  if (entry.find('=') == std::string_view::npos) return {.kind = FieldKind::ip};
  return KeyExpression(take_until(entry, '=')).fields().front();
}

std::string header_of(const KeyField& field) {
  return field.kind == FieldKind::cookie ? "cookie" : field.name;
}

std::string bare_text(const KeyField& field) { return KeyField{field.kind, field.name}.text(); }

/// Rounded up.
std::int64_t earned_in_a_second(std::int64_t count, Duration per) {
  constexpr Wide most = 1'000'000'000;
  const Wide earned = (Wide{count} * Duration(1s).count() + per.count() - 1) / per.count();
  return static_cast<std::int64_t>(std::min(earned, most));
}

/// Lets a second's requests come at one instant, as they do in a log of whole seconds. False if the
/// limit does already.
bool widen_to_a_second(Limit& limit) {
  const std::int64_t earned = earned_in_a_second(limit.count, limit.per);
  const bool is_leaky = limit.algorithm == Algorithm::leaky_bucket;
  if (is_leaky || limit.algorithm == Algorithm::token_bucket) {
    if (earned <= (is_leaky ? limit.cost : limit.burst.value_or(limit.count))) return false;
    limit.algorithm = Algorithm::token_bucket;
    limit.burst = earned;
    return true;
  }
  if (limit.per >= 1s) return false;
  for (auto& [value, count] : limit.overrides) count = earned_in_a_second(count, limit.per);
  limit.count = earned;
  limit.per = 1s;
  return true;
}

class Adapter {
 public:
  Adapter(const Rules& rules, const Evidence& evidence)
      : evidence_(evidence), listed_headers_(listed_headers(rules)) {
    result_.rules.trusted_proxies = rules.trusted_proxies;
    result_.rules.phone_country = rules.phone_country;
    result_.rules.client_ip_header =
        evidence.lacks_client_header ? std::string(forwarded_for_header) : rules.client_ip_header;
    for (const auto& [name, policy] : rules.policies) {
      result_.rules.policies.emplace(name, adapt_policy(policy));
      ++policy_index_;
    }
  }

  Adaptation take() { return std::move(result_); }

 private:
  Policy adapt_policy(const Policy& given) {
    note_untold_protections(given);
    Policy policy{.match = given.match};
    if (given.failure && !given.failure->status.empty())
      policy.failure = Failure{.status = given.failure->status};
    policy.deny = comparable(given.deny);
    policy.exempt = comparable(given.exempt);
    if (const std::string untold = untold_fields(given.deny); !untold.empty())
      note(fmt::format("deny is applied only where the log has {}", untold));
    if (given.allow) {
      const std::string untold = untold_fields(*given.allow);
      if (untold.empty()) policy.allow = given.allow;
      if (!untold.empty()) note(fmt::format("allow is left out: the log lacks {}", untold));
    }
    for (const Limit& limit : given.limits) {
      result_.limits.emplace_back();
      if (std::optional<Limit> kept = adapt_limit(given, limit))
        policy.limits.push_back(std::move(*kept));
    }
    return policy;
  }

  void note_untold_protections(const Policy& policy) {
    if (policy.signature) note("signature is left out: a log has no signatures or bodies");
    if (policy.idempotent) note("idempotent is left out: a log has no bodies or durations");
    if (policy.lock) note("lock is left out: a log does not show which requests overlapped");
    if (policy.concurrency)
      note("concurrency is left out: a log does not show which requests overlapped");
    if (policy.max_cpu) note("max_cpu is left out: a log does not show the load");
    if (policy.fallback) note("fallback is left out: what it would answer counts as refused");
  }

  std::optional<Limit> adapt_limit(const Policy& policy, Limit limit) {
    const KeyExpression key(limit.key);
    Adaptation::LimitFate& fate = result_.limits.back();
    fate.lacks = why_unusable(policy, limit, key);
    if (!fate.lacks.empty()) return std::nullopt;
    fate.lacks = why_missing(key);
    if (limit.counts != Counts::all && reads_reply(policy))
      note_on_limit("only the failures that show in the status are counted");

    if (const std::string doubt = why_uncertain(policy, limit, key); !doubt.empty()) {
      note_on_limit("its refusals are uncertain, and count as admitted: " + doubt);
      fate.is_uncertain = !limit.dry_run;
      limit.dry_run = true;
    }
    if (evidence_.is_masked) limit.overrides.clear();
    if (evidence_.in_whole_seconds && widen_to_a_second(limit)) {
      note_on_limit(fmt::format("{} may come at once, as the log has only whole seconds",
                                limit.burst.value_or(limit.count)));
    }
    limit.key = readable_key(key);
    limit.name = std::to_string(result_.limits.size() - 1);
    limit.on_missing = OnMissing::skip;
    limit.sync.reset();
    return limit;
  }

  static bool reads_reply(const Policy& policy) {
    return policy.failure && (!policy.failure->json.empty() || !policy.failure->header.empty());
  }

  /// Empty if the limit can count some request.
  [[nodiscard]] std::string why_unusable(const Policy& policy, const Limit& limit,
                                         const KeyExpression& key) const {
    for (const KeyField& field : key.fields()) {
      if (field.kind == FieldKind::app && (field.falls_back || !evidence_.is_masked))
        return "the log lacks app";
    }
    if (limit.counts == Counts::all) return {};
    const bool needs_reply = !policy.failure || policy.failure->status.empty() ||
                             (limit.counts == Counts::successes && reads_reply(policy));
    if (needs_reply)
      return "its failure is read from the reply, of which a log has only the status";
    return evidence_.has_status ? "" : "the log lacks the application's status";
  }

  [[nodiscard]] std::string why_missing(const KeyExpression& key) const {
    std::vector<std::string> names;
    for (const KeyField& field : key.fields()) {
      const bool is_sure = field.kind == FieldKind::ip
                               ? evidence_.client != Evidence::Client::hidden
                               : is_told(field) && field.kind != FieldKind::path;
      if (!is_sure && !field.falls_back) names.push_back(describe(field));
    }
    // With `log_names_users`, or if a dry run cannot read its key.
    if (names.empty()) return fmt::format("the request has no readable {}", key.text());
    return fmt::format("the log lacks {}", fmt::join(names, " or "));
  }

  [[nodiscard]] std::string why_uncertain(const Policy& policy, const Limit& limit,
                                          const KeyExpression& key) const {
    if (policy.defer) return "they would be deferred while the queue has room";
    if (const std::string untold = untold_fields(policy.exempt); !untold.empty())
      return fmt::format("the caller may be exempt, and the log lacks {}", untold);
    if (evidence_.is_masked && !limit.overrides.empty())
      return "a pseudonym may stand for a caller in overrides";
    if (!evidence_.has_user && std::ranges::any_of(key.fields(), &KeyField::falls_back))
      return "the log names no user, so users who share an address are counted together";
    return {};
  }

  /// Whether a list can be sure of the field's value.
  [[nodiscard]] bool is_told(const KeyField& field) const {
    switch (field.kind) {
      case FieldKind::global:
      case FieldKind::route:
      case FieldKind::node:
        return true;
      case FieldKind::ip:
        return evidence_.client == Evidence::Client::address;
      case FieldKind::user:
        return evidence_.has_user && !evidence_.is_masked;
      case FieldKind::path:
        return !evidence_.is_masked;
      case FieldKind::header:
      case FieldKind::cookie: {
        const auto found = std::ranges::find(listed_headers_, header_of(field));
        const auto index = static_cast<std::size_t>(found - listed_headers_.begin());
        return index < evidence_.headers.size() && evidence_.headers[index];
      }
      default:
        return false;
    }
  }

  [[nodiscard]] std::string describe(const KeyField& field) const {
    if (evidence_.is_masked) return bare_text(field);
    if (field.kind == FieldKind::param) return bare_text(field) + " (not in the query)";
    if (field.kind == FieldKind::request) return "request (it may have had a body)";
    if (field.kind == FieldKind::ip && evidence_.client == Evidence::Client::hidden)
      return "ip (it names nobody, or a proxy without the forwarded address)";
    return bare_text(field);
  }

  [[nodiscard]] std::string untold_fields(const std::vector<std::string>& entries) const {
    std::vector<std::string> names;
    for (const std::string& entry : entries) {
      const KeyField field = field_of_entry(entry);
      if (is_told(field)) continue;
      std::string name = (evidence_.is_masked ? "the real " : "") + bare_text(field);
      if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
    }
    return fmt::to_string(fmt::join(names, " and "));
  }

  /// The entries that could match such a line.
  [[nodiscard]] std::vector<std::string> comparable(std::vector<std::string> entries) const {
    std::erase_if(entries, [&](const std::string& entry) {
      const KeyField field = field_of_entry(entry);
      return evidence_.is_masked || field.kind == FieldKind::app ||
             (field.kind == FieldKind::ip && !is_told(field));
    });
    return entries;
  }

  [[nodiscard]] bool needs_stand_in(const KeyField& field) const {
    if (field.kind == FieldKind::user) return false;
    if (field.kind == FieldKind::request) return true;
    return (evidence_.is_masked || field.kind == FieldKind::ip) && !is_told(field);
  }

  [[nodiscard]] std::string readable_key(const KeyExpression& key) const {
    std::string text;
    for (const KeyField& field : key.fields()) {
      text += needs_stand_in(field) ? stand_in_name(field) : field.text();
      if (&field != &key.fields().back()) text += field.falls_back ? " or " : " + ";
    }
    return text;
  }

  void note(std::string text) {
    result_.gaps.push_back({.policy = policy_index_, .text = std::move(text)});
  }
  void note_on_limit(std::string text) {
    note(std::move(text));
    result_.gaps.back().limit = result_.limits.size() - 1;
  }

  const Evidence& evidence_;
  const std::vector<std::string> listed_headers_;
  Adaptation result_;
  std::size_t policy_index_ = 0;
};

}  // namespace

std::vector<std::string> listed_headers(const Rules& rules) {
  std::vector<std::string> names;
  const auto add = [&](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const KeyField field = field_of_entry(entry);
      if (field.kind != FieldKind::header && field.kind != FieldKind::cookie) continue;
      if (std::ranges::find(names, header_of(field)) == names.end())
        names.push_back(header_of(field));
    }
  };
  for (const auto& [name, policy] : rules.policies) {
    if (policy.allow) add(*policy.allow);
    add(policy.exempt);
    add(policy.deny);
  }
  return names;
}

std::string stand_in_name(const KeyField& field) {
  std::string name = "logged-";
  for (const unsigned char c : field.text()) name += fmt::format("{:02x}", c);
  return name;
}

Adaptation adapt(const Rules& rules, const Evidence& evidence) {
  return Adapter(rules, evidence).take();
}

}  // namespace sluice::detail
