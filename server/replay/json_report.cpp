#include <concepts>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "replay/report.hpp"
#include "replay/threshold.hpp"
#include "replay/wording.hpp"
#include "text/duration.hpp"
#include "text/json.hpp"

namespace sluice::replay {
namespace {

/// A value that is already written.
struct Json {
  Json() = default;
  Json(std::integral auto number) : text(fmt::to_string(number)) {}
  Json(std::string_view value) : text("\"") {
    detail::append_json_text(text, value);
    text += '"';
  }
  Json(const std::string& value) : Json(std::string_view(value)) {}

  std::string text = "null";
};

using Members = std::vector<std::pair<std::string_view, Json>>;

Json enclosed(char open, const std::vector<std::string>& parts, char close) {
  Json json;
  json.text = fmt::format("{}{}{}", open, fmt::join(parts, ","), close);
  return json;
}

Json object_of(const Members& members) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : members)
    parts.push_back(fmt::format("\"{}\":{}", name, value.text));
  return enclosed('{', parts, '}');
}

Json list_of(const auto& items, const auto& to_json) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(to_json(item).text);
  return enclosed('[', parts, ']');
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json caller_json(const CallerReport& caller) {
  return object_of({{"caller", caller.name},
                    {"requests", caller.requests},
                    {"over", caller.over},
                    {"peak", caller.peak}});
}

Json peaks_json(const LimitReport& limit) {
  Members members{{"per", detail::format_duration(limit.span)},
                  {"of", fmt::format("{}s", sample_noun(limit))},
                  {"samples", sample_count(limit.peaks)}};
  for (const auto& [name, thousandths] : reported_percentiles)
    members.emplace_back(name, percentile(limit.peaks, thousandths));
  return object_of(members);
}

Json suggestion_json(const LimitReport& limit) {
  return object_of({{"count", limit.suggestion->count},
                    {"per", detail::format_duration(limit.span)},
                    {"refused", limit.suggestion->refused},
                    {"outliers", limit.suggestion->outliers},
                    {"reason", suggestion_reason(limit)}});
}

Json limit_json(const LimitReport& limit) {
  const Limit& rule = limit.rule.limit;
  return object_of({{"policy", limit.policy},
                    {"limit", limit.rule.label},
                    {"key", rule.key},
                    {"count", rule.count},
                    {"per", detail::format_duration(rule.per)},
                    {"dry_run", rule.dry_run},
                    {"requests", limit.requests},
                    {"refused", limit.refused},
                    {"banned", limit.banned},
                    {"would_refuse", limit.would_refuse},
                    {"may_refuse", limit.may_refuse},
                    {"queued", limit.queued},
                    {"callers", limit.callers},
                    {"callers_over", limit.callers_over},
                    {"peaks", limit.peaks.empty() ? Json() : peaks_json(limit)},
                    {"suggestion", limit.suggestion ? suggestion_json(limit) : Json()},
                    {"top", list_of(limit.top, caller_json)}});
}

Json other_refusal_json(const OtherRefusal& other) {
  return object_of({{"status", other.status},
                    {"policy", text_or_null(other.policy)},
                    {"message", other.message},
                    {"requests", other.requests},
                    {"first", other.example}});
}

Json policy_json(const PolicyReport& policy) {
  return object_of({{"name", policy.name}, {"requests", policy.requests}});
}

Json file_json(const FileReport& file) {
  return object_of(
      {{"name", file.name}, {"requests", file.requests}, {"problem", text_or_null(file.problem)}});
}

Json skipped_json(const std::pair<const Flaw, Lines>& skipped) {
  const auto& [flaw, lines] = skipped;
  return object_of({{"lines", lines.count},
                    {"file", lines.file},
                    {"line", lines.line},
                    {"cause", cause_of(flaw)}});
}

}  // namespace

std::string as_json(const Report& report) {
  const auto time_json = [&](Duration time) {
    return report.requests() == 0 ? Json() : Json(date_text(time, "%FT%TZ"));
  };
  const auto gap_json = [&](const Gap& gap) {
    return object_of({{"policy", report.policies[gap.policy].name},
                      {"limit", gap.limit ? Json(report.limits[*gap.limit].rule.label) : Json()},
                      {"requests", gap.requests},
                      {"reason", gap.text}});
  };
  const Json first_late = object_of({{"file", report.late.file}, {"line", report.late.line}});
  const Json whole = object_of(
      {{"requests", report.requests()},
       {"admitted", report.admitted},
       {"refused", report.refused},
       {"skipped", report.skipped},
       {"would_refuse", report.would_refuse},
       {"may_refuse", report.may_refuse},
       {"queued", report.queued},
       {"late", report.late.count},
       {"from", time_json(report.from)},
       {"to", time_json(report.to)},
       {"limits", list_of(report.limits, limit_json)},
       {"other_refusals", list_of(report.other_refusals, other_refusal_json)},
       {"gaps", list_of(report.gaps, gap_json)},
       {"policies", list_of(report.policies, policy_json)},
       {"files", list_of(report.files, file_json)},
       {"first_skipped", list_of(report.skipped_by_flaw, skipped_json)},
       {"first_late", report.late.count == 0 ? Json() : first_late},
       {"notes", list_of(notes_on(report), [](const auto& note) { return Json(note); })}});
  return whole.text + '\n';
}

}  // namespace sluice::replay
