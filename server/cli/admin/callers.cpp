#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "cli/admin/wording.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace sluice::cli {
namespace {

using Deed = CallerArguments::Deed;

/// A word without `=` goes on the value before it, so that a phone number needs no quotes.
Json fields_in(const std::vector<std::string>& words) {
  Json fields = Json::object();
  std::string name;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == 0 || (equals == std::string::npos && name.empty()))
      throw UsageError("name the caller as FIELD=VALUE, such as ip=203.0.113.5 or user=42");
    if (equals == std::string::npos) {
      fields[name].get_ref<std::string&>() += " " + word;
      continue;
    }
    name = word.substr(0, equals);
    if (!fields.emplace(name, word.substr(equals + 1)).second)
      throw UsageError(name + " is given twice; name one caller at a time");
  }
  return fields;
}

std::string needs_text(const Json& entry) {
  return fmt::format("{}", fmt::join(entry.at("needs").get<std::vector<std::string>>(), " and "));
}

std::string whose(const Json& limit) {
  if (limit.at("scope") == "shared") return "everybody";
  std::string text;
  for (const auto& field : limit.at("fields").items())
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", field.key(), plain_text(field.value()));
  return text.empty() ? "-" : text;
}

std::string state_of(const Json& limit, Deed deed) {
  if (limit.at("scope") == "incomplete") return "not read: needs " + needs_text(limit);
  std::string state = "ok";
  if (limit.at("retry_after_ms") != 0) {
    const bool is_banned = limit.at("banned_ms") != 0;
    state = fmt::format("{} for {}",
                        limit.at("blocking") ? is_banned ? "BANNED" : "BLOCKED" : "would refuse",
                        span_text(limit.at("retry_after_ms")));
  }
  if (limit.at("changed") && deed == Deed::reset) state = "reset, " + state;
  if (limit.at("scope") == "related") state += ", related";
  if (limit.at("dry_run")) state += ", dry run";
  if (limit.at("exempt")) state += ", exempt";
  if (limit.at("overridden")) state += ", count overridden to " + plain_text(limit.at("count"));
  return state;
}

Row limit_row(const Json& limit, Deed deed) {
  const Json& quota = limit.at("quota");
  return {limit.at("policy"), limit.at("limit"), whose(limit),
          quota.is_null() ? "-"
                          : plain_text(quota.at("remaining")) + "/" + plain_text(quota.at("limit")),
          state_of(limit, deed)};
}

Row list_row(const Json& list) {
  std::string state = list.at("listed") ? "listed" : "not listed";
  if (list.at("blocking")) state = "BLOCKED: " + state;
  if (!list.at("needs").empty()) state += ", unless by " + needs_text(list);
  return {list.at("policy"), list.at("list"), "-", "-", state};
}

Row claim_row(const Json& claim) {
  std::string state = claim.at("changed") ? "freed" : claim.at("state");
  if (state == "held") {
    state +=
        fmt::format(" by {} for {}", plain_text(claim.at("holder")), span_text(claim.at("age_ms")));
  } else if (claim.at("state") != "free") {
    state += ", kept for " + span_text(claim.at("expires_in_ms"));
  } else if (!claim.at("needs").empty()) {
    state += ", unless under its " + needs_text(claim);
  }
  return {claim.at("policy"), claim.at("kind"), plain_text(claim.at("key")), "-", state};
}

bool any_with(const Json& entries, const char* name, const Json& value,
              const char* flag = nullptr) {
  return std::any_of(entries.begin(), entries.end(), [&](const Json& entry) {
    return entry.at(name) == value && (flag == nullptr || entry.at(flag));
  });
}

/// Whether the fields led to anything of the caller's own.
bool names_a_count(const Json& report) {
  return report.at("changed") != 0 || any_with(report.at("limits"), "scope", "caller");
}

std::string verdict_of(const Json& report, Deed deed) {
  const std::string changed = plain_text(report.at("changed"));
  const bool is_blocked = report.at("blocked");
  if (deed == Deed::ban)
    return report.at("changed") == 0 ? "Nobody was banned: no limit in force counts by these "
                                       "fields alone, but for dry runs and the exempt."
                                     : fmt::format("Banned in {} of these limits.", changed);
  const std::string done = deed == Deed::inspect ? ""
                           : report.at("changed") == 0
                               ? "Nothing was reset. "
                               : fmt::format("Reset {} of these. ", changed);
  if (is_blocked) return done + (deed == Deed::reset ? "Still blocked." : "Blocked.");
  if (!names_a_count(report)) return done + "No limit counts by these fields alone.";
  return done + (any_with(report.at("limits"), "scope", "incomplete")
                     ? "Not blocked by the limits that were read."
                     : "Not blocked.");
}

void print_advice(const Json& report, Deed deed) {
  if (deed == Deed::ban) return;
  const Json& limits = report.at("limits");
  if (any_with(limits, "scope", "related", "blocking"))
    print_line(
        "A related key may be somebody else's. To reset one, add its other fields; for all, add "
        "--related.");
  if (any_with(limits, "scope", "shared", "blocking"))
    print_line("A count of everybody is reset only with --shared and --policy.");
  if (any_with(report.at("lists"), "blocking", true))
    print_line("A deny or allow list changes only with the rules; see sluice rules --help.");
  if (any_with(report.at("claims"), "state", "held"))
    print_line("A lock is taken from its holder only by sluice locks --force.");
}

void print_report(const Json& report, Deed deed) {
  std::multimap<std::string, Row> by_policy;
  const auto add = [&](const Row& row) { by_policy.emplace(row.front(), row); };
  // Rules that count by none of the given fields would bury the answer.
  std::set<std::string> wanted;
  const auto pass_over = [&](const Json& entry) {
    for (const Json& field : entry.at("needs")) {
      if (field != "request") wanted.insert(field);
    }
  };
  for (const Json& list : report.at("lists")) add(list_row(list));
  for (const Json& limit : report.at("limits"))
    limit.at("scope") == "incomplete" && limit.at("fields").empty() ? pass_over(limit)
                                                                    : add(limit_row(limit, deed));
  for (const Json& claim : report.at("claims"))
    claim.at("state") == "incomplete" ? pass_over(claim) : add(claim_row(claim));
  std::vector<Row> rows;
  rows.reserve(by_policy.size());
  for (const auto& [policy, row] : by_policy) rows.push_back(row);
  print_table({"POLICY", "RULE", "CALLER", "LEFT", "STATE"}, std::move(rows));
  print_line("");
  if (!wanted.empty())
    print_line("Other rules were not read. They need {}.", fmt::join(wanted, ", "));
  print_line("{}", verdict_of(report, deed));
  print_advice(report, deed);
}

}  // namespace

int run(const CallerArguments& arguments) {
  const AdminTarget target = find_admin(arguments);
  const Deed deed = arguments.deed;
  Json query = {{"fields", fields_in(arguments.words)},
                {"policy", arguments.policy},
                {"related", arguments.related},
                {"shared", arguments.shared}};
  if (deed == Deed::ban) query["duration"] = arguments.duration;
  const char* path = deed == Deed::inspect ? "/api/callers/inspect"
                     : deed == Deed::reset ? "/api/callers/reset"
                                           : "/api/callers/ban";
  const Json report = call_admin(target, "POST", path, query);
  arguments.json ? print_json(report) : print_report(report, deed);
  if (deed == Deed::ban) return report.at("changed") != 0 ? 0 : exit_failure;
  const bool is_clear = !report.at("blocked") && (names_a_count(report) || arguments.shared);
  return deed == Deed::inspect || is_clear ? 0 : exit_failure;
}

}  // namespace sluice::cli
