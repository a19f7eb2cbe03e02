#include <string>
#include <utility>

#include <fmt/format.h>

#include "replay/html_style.hpp"
#include "replay/plots.hpp"
#include "replay/report.hpp"
#include "replay/threshold.hpp"
#include "replay/wording.hpp"
#include "text/duration.hpp"

namespace sluice::replay {
namespace {

std::string as_html_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

class PageWriter {
 public:
  explicit PageWriter(const Report& report) : report_(report) {}

  std::string write() {
    add(R"(<!doctype html><html lang="en"><meta charset="utf-8"><title>Sluice replay</title>)"
        R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)"
        R"(<meta name="viewport" content="width=device-width, initial-scale=1">)");
    out_.append("<style>").append(page_style).append("</style><main><h1>Sluice replay</h1>");
    write_totals();
    write_notes();
    write_traffic();
    write_limits();
    write_other_refusals();
    write_gaps();
    for (std::size_t i = 0; i < report_.limits.size(); ++i) {
      if (report_.limits[i].requests > 0) write_limit(i);
    }
    return std::move(out_) + "</main></html>\n";
  }

 private:
  /// Every argument is escaped, so only the format can be markup.
  template <class... Arguments>
  void add(fmt::string_view format, const Arguments&... arguments) {
    out_ += fmt::format(fmt::runtime(format), as_html_text(fmt::to_string(arguments))...);
  }

  void write_totals() {
    const std::uint64_t requests = report_.requests();
    add(R"(<p class="soft">{})", report_.files.size() == 1 ? report_.files.front().name
                                                           : counted(report_.files.size(), "log"));
    if (requests > 0) add(", from {} to {} UTC", date_text(report_.from), date_text(report_.to));
    add(R"(</p><div class="totals">)");
    const auto total = [&](const char* name, std::uint64_t count, const char* style) {
      add(R"(<div class="total {}"><span class="soft">{}</span><b>{}</b></div>)", style, name,
          grouped(count));
    };
    total("Requests", requests, "");
    total("Admitted", report_.admitted, "");
    total(fmt::format("Refused, {}", share(report_.refused, requests)).c_str(), report_.refused,
          report_.refused > 0 ? "refused" : "");
    if (report_.would_refuse > 0) total("Would refuse", report_.would_refuse, "flagged");
    if (report_.may_refuse > 0) total("May refuse", report_.may_refuse, "flagged");
    if (report_.queued > 0) total("Queued", report_.queued, "");
    if (report_.late.count > 0) total("Late lines", report_.late.count, "flagged");
    total("Skipped lines", report_.skipped, "");
    add("</div>");
  }

  void write_notes() {
    const std::vector<std::string> notes = notes_on(report_);
    if (notes.empty()) return;
    add("<section><h2>Notes</h2><ul>");
    for (const std::string& note : notes) add("<li>{}</li>", note);
    add("</ul></section>");
  }

  void write_traffic() {
    if (report_.timeline.steps.empty()) return;
    add(R"(<section><h2>Traffic</h2><figure><figcaption>Requests in each {})"
        R"(<i class="admitted"></i>admitted<i class="refused"></i>refused)",
        detail::format_duration(report_.timeline.step));
    if (report_.would_refuse + report_.may_refuse > 0)
      add(R"(<i class="flagged"></i>would or may refuse)");
    add(R"(</figcaption><div class="scroll">)");
    out_ += plot_traffic(report_.timeline);
    add("</div></figure></section>");
  }

  /// The heading of a column of text begins with "<".
  void open_table(std::initializer_list<std::string_view> headings) {
    add(R"(<div class="scroll"><table><tr>)");
    for (const std::string_view heading : headings) {
      heading.starts_with('<') ? add(R"(<th class="text">{})", heading.substr(1))
                               : add("<th>{}", heading);
    }
  }

  void add_over_cell(const LimitReport& limit, std::uint64_t over) {
    add(R"(<td class="{}">{})",
        over == 0           ? "soft"
        : limit.refused > 0 ? "refused"
                            : "flagged",
        grouped(over));
  }

  void add_tag(const LimitReport& limit) {
    if (limit.rule.limit.dry_run) add(R"(<span class="tag">dry run</span>)");
    if (limit.may_refuse > 0) add(R"(<span class="tag">uncertain</span>)");
  }

  void write_limits() {
    if (report_.limits.empty()) return;
    add("<section><h2>Limits</h2>");
    open_table({"<Policy", "<Limit", "Requests", "Over", "Callers", "Callers over", "Suggested"});
    for (std::size_t i = 0; i < report_.limits.size(); ++i) {
      const LimitReport& limit = report_.limits[i];
      add(R"(<tr><td class="text">{}<td class="text">)", limit.policy);
      if (limit.requests == 0) {
        add(R"({}<td class="soft" colspan="5">counted no request)", limit.rule.label);
        continue;
      }
      add(R"(<a href="#limit-{}">{}</a>)", i, limit.rule.label);
      add_tag(limit);
      add("<td>{}", grouped(limit.requests));
      add_over_cell(limit, limit.over());
      add("<td>{}", grouped(limit.callers));
      add_over_cell(limit, limit.callers_over);
      add("<td>{}", limit.suggestion ? suggested_rate(limit) : "");
    }
    add("</table></div></section>");
  }

  void write_other_refusals() {
    if (report_.other_refusals.empty()) return;
    add("<section><h2>Refused otherwise</h2>");
    open_table({"<Policy", "<Why", "<First", "Status", "Requests"});
    for (const OtherRefusal& other : report_.other_refusals) {
      add(R"(<tr><td class="text">{}<td class="text">{}<td class="text"><bdi>{}</bdi><td>{}<td>{})",
          other.policy, other.message, other.example, other.status, grouped(other.requests));
    }
    add("</table></div></section>");
  }

  void write_gaps() {
    if (report_.gaps.empty()) return;
    add("<section><h2>What the log cannot tell</h2>");
    open_table({"<Policy or limit", "<What was done", "Requests"});
    for (const Gap& gap : report_.gaps) {
      add(R"(<tr><td class="text">{}<td class="text">{}<td>{})", subject_of(gap, report_), gap.text,
          grouped(gap.requests));
    }
    add("</table></div></section>");
  }

  void write_limit(std::size_t index) {
    const LimitReport& limit = report_.limits[index];
    add(R"(<section id="limit-{}"><h2><span class="soft">{} /</span> {})", index, limit.policy,
        limit.rule.label);
    add_tag(limit);
    add("</h2><p>{}</p>", outcome_of(limit));
    if (limit.suggestion) {
      add(R"(<p class="advice"><b>Suggested: {}.</b> {}</p>)", suggested_rate(limit),
          suggestion_reason(limit));
    }
    add(R"(<div class="halves">)");
    if (limit.suggestion) write_peaks(limit);
    open_table({"<" + limit.rule.limit.key, "Requests", "Over", "Peak"});
    for (const CallerReport& caller : limit.top) {
      add(R"(<tr><td class="text"><bdi>{}</bdi><td>{})", caller.name, grouped(caller.requests));
      add_over_cell(limit, caller.over);
      add("<td>{}", grouped(caller.peak));
    }
    add("</table></div></div></section>");
  }

  void write_peaks(const LimitReport& limit) {
    add("<div><figure><figcaption>How many {}s go over each count of {}</figcaption>",
        sample_noun(limit), peak_unit(limit));
    out_ += plot_peaks(limit);
    add(R"(</figure><table><tr><th class="text">Peak by {})", sample_noun(limit));
    for (const NamedPercentile& each : reported_percentiles) add("<th>{}", each.name);
    add(R"(<tr><td class="text">{})", peak_unit(limit));
    for (const NamedPercentile& each : reported_percentiles)
      add("<td>{}", grouped(percentile(limit.peaks, each.thousandths)));
    add("</table></div>");
  }

  const Report& report_;
  std::string out_;
};

}  // namespace

std::string as_html(const Report& report) { return PageWriter(report).write(); }

}  // namespace sluice::replay
