#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <sluice/callers.hpp>

#include "admin/api.hpp"
#include "admin/figures.hpp"
#include "rules/yaml/value.hpp"
#include "text/ascii.hpp"

namespace sluice::server::admin {
namespace {

/// `names` are in the order of the enumerators.
template <class Enum, class... Names>
const char* name_among(Enum value, Names... names) {
  return std::array{names...}.at(static_cast<std::size_t>(value));
}

Json age_json(const std::optional<Duration>& age) { return age ? Json(in_ms(*age)) : Json(); }

Json limit_json(const CallerLimit& limit) {
  Json quota;
  if (limit.quota) {
    quota = {{"limit", limit.quota->limit},
             {"remaining", limit.quota->remaining},
             {"reset_ms", in_ms(limit.quota->reset)}};
  }
  return {{"policy", limit.policy},
          {"limit", limit.limit},
          {"key", limit.key},
          {"scope", name_among(limit.scope, "caller", "related", "shared", "incomplete")},
          {"needs", limit.needs},
          {"fields", limit.fields},
          {"subject", null_if_empty(limit.subject)},
          {"count", limit.count},
          {"per_ms", in_ms(limit.per)},
          {"overridden", limit.overridden},
          {"dry_run", limit.dry_run},
          {"exempt", limit.exempt},
          {"quota", std::move(quota)},
          {"retry_after_ms", in_ms(limit.retry_after)},
          {"banned_ms", in_ms(limit.banned_for)},
          {"blocking", limit.blocking()},
          {"changed", limit.changed}};
}

Json list_json(const CallerList& list) {
  return {{"policy", list.policy},
          {"list", name_among(list.kind, "deny", "allow", "exempt")},
          {"listed", list.listed},
          {"needs", list.needs},
          {"blocking", list.blocking()}};
}

Json claim_json(const CallerClaim& claim) {
  return {{"policy", claim.policy},
          {"kind", name_among(claim.kind, "idempotent", "lock")},
          {"state",
           name_among(claim.state, "incomplete", "free", "running", "done", "unknown", "held")},
          {"needs", claim.needs},
          {"key", null_if_empty(claim.key)},
          {"expires_in_ms", in_ms(claim.expires_in)},
          {"holder", null_if_empty(claim.holder)},
          {"age_ms", age_json(claim.age)},
          {"changed", claim.changed}};
}

Json lock_json(const HeldLock& lock) {
  return {{"key", lock.key},
          {"holding", lock.holding},
          {"holder", lock.holder},
          {"age_ms", age_json(lock.age)},
          {"expires_in_ms", in_ms(lock.expires_in)}};
}

template <class Item>
Json array_of(const std::vector<Item>& items, Json (*json_of)(const Item&)) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(json_of(item));
  return array;
}

Problem store_failed(std::string_view consequence) {
  return {503, fmt::format("The store failed{}; check it with sluice doctor, and try again.",
                           consequence)};
}

HttpReply report_reply(const std::optional<CallerReport>& report) {
  if (!report) throw store_failed("");
  return json_reply({{"blocked", report->blocked()},
                     {"changed", report->changed()},
                     {"limits", array_of(report->limits, limit_json)},
                     {"lists", array_of(report->lists, list_json)},
                     {"claims", array_of(report->claims, claim_json)}});
}

CallerQuery query_in(const Api& api, const Request& request) {
  CallerQuery query{.fields = request.texts("fields"),
                    .policy = request.optional_text("policy"),
                    .related = request.flag("related"),
                    .shared = request.flag("shared")};
  for (const Node& node : api.live.nodes()) {
    const auto report = node.is_this_node ? std::nullopt : read_report(node.report);
    if (!report) continue;
    for (const RefusedFigures& refused : report->figures.most_refused) {
      if (!refused.nameable) continue;
      auto& caller =
          query.refused_elsewhere.emplace_back(RefusedCaller{refused.policy, refused.limit}).caller;
      for (const auto& [name, value] : refused.fields) caller.push_back({name, value});
    }
  }
  return query;
}

/// Enough of its end to match a line of the log with a ticket, and too little to name anybody.
std::string masked(std::string_view value) {
  const std::string_view end =
      value.substr(value.size() - std::min<std::size_t>(value.size() / 4, 3));
  return "***" + std::string(std::ranges::all_of(end, [](char c) { return c >= ' ' && c <= '~'; })
                                 ? end
                                 : "");
}

/// Logs a change such as "reset", and answers for it.
HttpReply change_reply(const Api& api, const Request& request, std::string deed,
                       const CallerQuery& query, const std::optional<CallerReport>& report) {
  for (const auto& [name, value] : query.fields) deed += fmt::format(" {}={}", name, masked(value));
  if (query.related) deed += " with its related keys";
  if (query.shared) deed += " with the shared counts";
  if (!query.policy.empty()) deed += " in policy " + query.policy;
  request.record(api, report ? fmt::format("{}: {} changed", deed, report->changed())
                             : deed + ": the store failed, perhaps part way");
  if (!report) throw store_failed(", so this may have been done in part");
  return report_reply(report);
}

Duration duration_from(const std::string& text) {
  namespace yaml = detail::yaml;
  const yaml::TreeNode node{.kind = yaml::TreeNode::Kind::text, .text = text};
  const std::filesystem::path nowhere;
  try {
    Duration duration{};
    yaml::read(yaml::Value(node, nowhere), duration);
    return duration;
  } catch (const yaml::Mistake&) {
    throw Problem(422, "duration: write a number and one of s, m, h or d, such as 30m");
  }
}

/// Its name stays, and its values are masked.
std::string masked_lock(std::string_view key) {
  const std::size_t name_end =
      key.find_first_of(":#", key.starts_with("lock") ? key.find(':') + 1 : 0);
  if (name_end == std::string_view::npos) return std::string(key);
  return std::string(key.substr(0, name_end + 1)) + masked(key.substr(name_end + 1));
}

}  // namespace

HttpReply get_fields(const Api& api, Request& /*request*/) {
  return json_reply({{"fields", Callers(api.engine).fields()}});
}

HttpReply inspect_caller(const Api& api, Request& request) {
  request.allow_only({"fields", "policy", "related", "shared"});
  return report_reply(Callers(api.engine).inspect(query_in(api, request)));
}

HttpReply reset_caller(const Api& api, Request& request) {
  request.allow_only({"fields", "policy", "related", "shared"});
  const CallerQuery query = query_in(api, request);
  return change_reply(api, request, "reset", query, Callers(api.engine).reset(query));
}

HttpReply ban_caller(const Api& api, Request& request) {
  request.allow_only({"fields", "policy", "related", "shared", "duration"});
  const std::string duration = request.text("duration");
  const CallerQuery query = query_in(api, request);
  return change_reply(api, request, "banned for " + duration, query,
                      Callers(api.engine).ban(query, duration_from(duration)));
}

HttpReply get_locks(const Api& api, Request& /*request*/) {
  const std::optional<HeldLocks> held = Callers(api.engine).locks();
  if (!held) throw store_failed(", or does not let this user SCAN");
  return json_reply({{"locks", array_of(held->locks, lock_json)}, {"complete", held->complete}});
}

HttpReply release_lock(const Api& api, Request& request) {
  request.allow_only({"key", "holding"});
  const std::string key = request.text("key");
  const auto released = Callers(api.engine).force_unlock(key, request.optional_text("holding"));
  if (!released) {
    request.record(api, fmt::format("may have forced {}, but the store failed", masked_lock(key)));
    throw store_failed(", so the lock may or may not be free");
  }
  if (released->locks.empty())
    throw Problem(404, "That lock is not held, or no longer by that holder; list the locks again.");
  const HeldLock& lock = released->locks.front();
  request.record(api, fmt::format("forced {} from {}", masked_lock(key), lock.holder));
  return json_reply(lock_json(lock));
}

}  // namespace sluice::server::admin
