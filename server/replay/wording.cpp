#include "replay/wording.hpp"

#include <simdjson.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

#include <fmt/format.h>

#include "replay/threshold.hpp"
#include "text/duration.hpp"
#include "text/printable.hpp"

namespace sluice::replay {
namespace {

void add_notes_on_lines(const Report& report, std::vector<std::string>& notes) {
  for (const auto& [flaw, lines] : report.skipped_by_flaw) {
    notes.push_back(fmt::format("Skipped {}: {} line {}{} {}.", counted(lines.count, "line"),
                                lines.file, lines.line, lines.count > 1 ? ", the first," : "",
                                cause_of(flaw)));
  }
  if (report.late.count == 0) return;
  notes.push_back(fmt::format(
      "{} came over five minutes late, first at {} line {}. No limit counted them, so they count "
      "as admitted. Name rotated files as arguments instead of joining them, or sort the log.",
      counted(report.late.count, "line"), report.late.file, report.late.line));
}

void add_notes_on_decisions(const Report& report, std::vector<std::string>& notes) {
  std::uint64_t decisions = 0;
  std::uint64_t dropped = 0;
  for (const FileReport& file : report.files) {
    decisions += file.decisions;
    dropped += file.dropped;
  }
  if (decisions > 0) {
    notes.emplace_back(
        "A decision log has pseudonyms for callers, and for the path segments that its rules did "
        "not "
        "name. It may hold only some decisions: with only_refused, or past its max_rate or "
        "max_size, "
        "the real rates were higher than these.");
  }
  if (dropped > 0)
    notes.push_back(fmt::format("The decision log dropped {}.", counted(dropped, "line")));
}

}  // namespace

std::string shown(std::string_view text, std::size_t most) {
  const bool is_cut = text.size() > most;
  while (is_cut && most > 0 && (text[most] & 0xC0) == 0x80) --most;
  std::string line = detail::printable(text.substr(0, most));
  if (!simdjson::validate_utf8(line)) {
    for (const unsigned char c : std::exchange(line, {}))
      line += c < 0x80 ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02X}", c);
  }
  return is_cut ? line + "..." : line;
}

std::string grouped(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : "s");
}

std::string share(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || part == whole) return part == 0 ? "0%" : "100%";
  const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 0.1 ? "<0.1%" : fmt::format("{:.1f}%", std::min(percent, 99.9));
}

std::string date_text(Duration time, const char* pattern) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(time).count();
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), pattern, gmtime_r(&seconds, &parts))};
}

std::string_view cause_of(Flaw flaw) {
  switch (flaw) {
    case Flaw::unknown_format:
      return "has no [time] followed by a \"request\", and is not one JSON object";
    case Flaw::bad_json:
      return "is not valid JSON";
    case Flaw::cut_short:
      return "is cut short";
    case Flaw::too_long:
      return "is over 1 MiB long";
    case Flaw::no_time:
      return "has no time like 17/May/2015:10:05:03 +0000 or 2015-05-17T10:05:03Z";
    case Flaw::no_client:
      return "has no client before its time";
    case Flaw::no_status:
      return "has no status after its request";
    case Flaw::no_request:
      break;
  }
  return "has no method and path";
}

std::string title_of(const LimitReport& limit) { return limit.policy + "/" + limit.rule.label; }

std::string_view sample_noun(const LimitReport& limit) {
  return limit.rule.is_shared ? "period" : "caller";
}

std::string peak_unit(const LimitReport& limit) {
  const Limit& rule = limit.rule.limit;
  const std::string_view what = rule.cost != 1                     ? "permits"
                                : rule.counts == Counts::failures  ? "failures"
                                : rule.counts == Counts::successes ? "successes"
                                                                   : "requests";
  return fmt::format("{} in {}", what, detail::format_duration(limit.span));
}

std::string outcome_of(const LimitReport& limit) {
  std::vector<std::string> parts;
  if (limit.refused > 0) {
    parts.push_back("refused " + grouped(limit.refused));
    if (limit.banned > 0) parts.back() += fmt::format(" ({} during bans)", grouped(limit.banned));
  }
  if (limit.would_refuse > 0) parts.push_back("would refuse " + grouped(limit.would_refuse));
  if (limit.may_refuse > 0) parts.push_back("may refuse " + grouped(limit.may_refuse));
  if (parts.empty()) parts.emplace_back("refused none");
  if (limit.queued > 0) parts.push_back("queued " + grouped(limit.queued));
  std::string text =
      fmt::format("Of {}, it {}.", counted(limit.requests, "request"), fmt::join(parts, " and "));
  if (limit.rule.is_shared) return text;
  return text + fmt::format(" Of {}, {} went over it.", counted(limit.callers, "caller"),
                            limit.callers_over == 0 ? "none" : grouped(limit.callers_over));
}

std::string suggested_rate(const LimitReport& limit) {
  return fmt::format("{} per {}", limit.suggestion->count, detail::format_duration(limit.span));
}

std::string suggestion_reason(const LimitReport& limit) {
  constexpr std::uint64_t enough_samples = 30;
  const Suggestion& suggestion = *limit.suggestion;
  const std::string_view noun = sample_noun(limit);
  const std::uint64_t samples = sample_count(limit.peaks);
  std::string text =
      suggestion.outliers == 0
          ? fmt::format("99% of {}s", noun)
          : fmt::format("Without {} above {}, 99% of {}s", counted(suggestion.outliers, "outlier"),
                        grouped(suggestion.highest_ordinary), noun);
  text += fmt::format(
      " peak at {} or less; this adds half, and rounds up. As a sliding window it would have {} {} "
      "of {} ({}).",
      grouped(suggestion.busy_ordinary),
      limit.rule.is_shared                     ? "refused requests in"
      : limit.rule.limit.counts == Counts::all ? "refused"
                                               : "stopped",
      grouped(suggestion.refused), counted(samples, noun), share(suggestion.refused, samples));
  if (samples < enough_samples) text += " That is too few to rely on; replay a longer log.";
  return text;
}

std::string subject_of(const Gap& gap, const Report& report) {
  return gap.limit ? title_of(report.limits[*gap.limit]) : report.policies[gap.policy].name;
}

std::vector<std::string> notes_on(const Report& report) {
  std::vector<std::string> notes;
  for (const FileReport& file : report.files) {
    if (!file.problem.empty()) notes.push_back(fmt::format("{}: {}.", file.name, file.problem));
  }
  add_notes_on_lines(report, notes);
  add_notes_on_decisions(report, notes);
  std::vector<std::string_view> unmatched;
  for (const PolicyReport& policy : report.policies) {
    if (policy.requests == 0) unmatched.push_back(policy.name);
  }
  if (!unmatched.empty() && report.requests() > 0) {
    notes.push_back(fmt::format("No request matched {} {}.",
                                unmatched.size() == 1 ? "policy" : "policies",
                                fmt::join(unmatched, ", ")));
  }
  return notes;
}

}  // namespace sluice::replay
