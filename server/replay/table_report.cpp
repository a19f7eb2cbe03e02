#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "replay/report.hpp"
#include "replay/threshold.hpp"
#include "replay/wording.hpp"
#include "text/ascii.hpp"
#include "text/printable.hpp"

namespace sluice::replay {
namespace {

using Row = std::vector<std::string>;

class TableWriter {
 public:
  explicit TableWriter(const Report& report) : report_(report) {}

  std::string write() {
    write_totals();
    write_limits();
    for (const LimitReport& limit : report_.limits) {
      if (limit.requests > 0) write_limit(limit);
    }
    write_other_refusals();
    write_gaps();
    const std::vector<std::string> notes = notes_on(report_);
    if (!notes.empty()) heading("Notes");
    for (const std::string& note : notes) paragraph(note);
    return std::move(out_);
  }

 private:
  void line(std::string_view text) { out_ += detail::printable(text) + '\n'; }
  void heading(std::string_view text) {
    out_ += '\n';
    line(text);
  }

  void paragraph(std::string_view text) {
    constexpr std::size_t width = 100;
    std::string filled = " ";
    while (!text.empty()) {
      const std::string_view word = detail::take_until(text, ' ');
      if (filled.size() + word.size() >= width && filled.size() > 3)
        line(std::exchange(filled, "   "));
      filled.append(" ").append(word);
    }
    line(filled);
  }

  /// Figures, and last the text that they are about, whose width is then of no concern.
  void table(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size() - 1);
    for (const Row& row : rows) {
      for (std::size_t i = 0; i < widths.size(); ++i)
        widths[i] = std::max(widths[i], row[i].size());
    }
    for (const Row& row : rows) {
      std::string text;
      for (std::size_t i = 0; i < widths.size(); ++i)
        text += fmt::format("  {:>{}}", row[i], widths[i]);
      line(text + "  " + row.back());
    }
  }

  void write_totals() {
    const std::uint64_t requests = report_.requests();
    if (requests == 0) return line("0 requests");
    line(fmt::format("{} from {} to {} UTC", counted(requests, "request"), date_text(report_.from),
                     date_text(report_.to)));
    std::vector<Row> rows;
    const auto add = [&](std::uint64_t count, const char* what) {
      if (count > 0 || rows.size() < 2)
        rows.push_back({grouped(count), share(count, requests), what});
    };
    add(report_.admitted, "admitted");
    add(report_.refused, "refused");
    add(report_.would_refuse, "admitted, but a dry run would refuse");
    add(report_.may_refuse, "admitted, but a limit may refuse: the log cannot tell");
    add(report_.queued, "admitted after a wait");
    add(report_.late.count, "admitted uncounted, as they came late");
    if (report_.skipped > 0) rows.push_back({grouped(report_.skipped), "", "lines skipped"});
    table(rows);
  }

  void write_limits() {
    if (report_.limits.empty()) return;
    std::vector<Row> rows{{"Requests", "Over", "Callers", "Over", "Suggested", "Limit"}};
    for (const LimitReport& limit : report_.limits) {
      rows.push_back({grouped(limit.requests), grouped(limit.over()), grouped(limit.callers),
                      grouped(limit.callers_over), limit.suggestion ? suggested_rate(limit) : "-",
                      title_of(limit) + (limit.rule.limit.dry_run ? " (dry run)" : "")});
    }
    heading("Limits");
    table(rows);
  }

  void write_limit(const LimitReport& limit) {
    heading(title_of(limit));
    paragraph(outcome_of(limit));
    if (limit.suggestion) {
      std::vector<std::string> figures;
      figures.reserve(reported_percentiles.size());
      for (const auto& [name, thousandths] : reported_percentiles)
        figures.push_back(fmt::format("{} {}", name, percentile(limit.peaks, thousandths)));
      paragraph(fmt::format("Peak {}, by {}: {}.", peak_unit(limit), sample_noun(limit),
                            fmt::join(figures, ", ")));
      paragraph(fmt::format("Suggested: {}. {}", suggested_rate(limit), suggestion_reason(limit)));
    }
    if (limit.top.empty()) return;
    std::vector<Row> rows{{"Requests", "Over", "Peak", limit.rule.limit.key}};
    for (const CallerReport& caller : limit.top)
      rows.push_back(
          {grouped(caller.requests), grouped(caller.over), grouped(caller.peak), caller.name});
    table(rows);
  }

  void write_other_refusals() {
    if (!report_.other_refusals.empty()) heading("Refused otherwise");
    for (const OtherRefusal& other : report_.other_refusals) {
      paragraph(fmt::format("{} with {}{}{}, first {}: {}", counted(other.requests, "request"),
                            other.status, other.policy.empty() ? "" : " by ", other.policy,
                            other.example, other.message));
    }
  }

  void write_gaps() {
    if (!report_.gaps.empty()) heading("What the log cannot tell");
    for (const Gap& gap : report_.gaps) {
      paragraph(fmt::format("{}, {}: {}.", subject_of(gap, report_),
                            counted(gap.requests, "request"), gap.text));
    }
  }

  const Report& report_;
  std::string out_;
};

}  // namespace

std::string as_table(const Report& report) { return TableWriter(report).write(); }

}  // namespace sluice::replay
