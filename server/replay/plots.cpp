#include "replay/plots.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "replay/threshold.hpp"
#include "replay/wording.hpp"

namespace sluice::replay {
namespace {

using namespace std::chrono_literals;

/// A plot whose points are fractions of its area, from the bottom left.
class Plot {
 public:
  Plot(double width, double height, std::string_view label)
      : width_(width - left - right),
        height_(height - top - bottom),
        svg_(fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width, height,
                         label)) {}

  [[nodiscard]] double x(double fraction) const { return left + fraction * width_; }
  [[nodiscard]] double y(double fraction) const { return top + (1 - fraction) * height_; }

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    svg_ += fmt::format(format, std::forward<Arguments>(arguments)...);
  }

  void y_tick(double at, std::string_view label) {
    add(R"(<path class="grid" d="M{} {:.1f}h{}"/>)", left, y(at), width_);
    text(left - 8, y(at) + 4, "end", label);
  }
  void x_tick(double at, std::string_view label) {
    add(R"(<path class="grid" d="M{:.1f} {}v5"/>)", x(at), y(0));
    text(x(at), y(0) + 19, "middle", label);
  }
  void text(double at_x, double at_y, std::string_view anchor, std::string_view words,
            std::string_view style = "tick") {
    add(R"(<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", style, at_x, at_y,
        anchor, words);
  }

  std::string finish() { return std::move(svg_) + "</svg>"; }

 private:
  static constexpr double left = 48;
  static constexpr double right = 28;
  static constexpr double top = 12;
  static constexpr double bottom = 26;

  double width_;
  double height_;
  std::string svg_;
};

double ratio(auto part, auto whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// Such as "20k".
std::string brief(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return number < 1'000'000 ? fmt::format("{}k", ratio(number, 1e3))
                            : fmt::format("{}M", ratio(number, 1e6));
}

/// The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
std::uint64_t round_tick(std::uint64_t least) {
  for (std::uint64_t scale = 1;; scale *= 10) {
    for (const std::uint64_t tick : {scale, 2 * scale, 5 * scale}) {
      if (tick >= least) return tick;
    }
  }
}

void add_time_ticks(Plot& plot, const Timeline& timeline) {
  const Duration length = timeline.step * std::ssize(timeline.steps);
  constexpr std::array<Duration, 15> choices{1s,    2s,    5s, 15s, 30s, 1min, 2min, 5min,
                                             15min, 30min, 1h, 3h,  6h,  12h,  24h};
  const auto* choice = std::ranges::lower_bound(choices, length / 8);
  const Duration every = choice != choices.end() ? *choice : (length / 8 / 24h + 1) * 24h;
  const char* const pattern = every < 1min       ? "%T"
                              : every < 3h       ? "%R"
                              : every < 24h      ? "%b %e %R"
                              : every < 40 * 24h ? "%b %e"
                                                 : "%F";
  for (Duration at = (every - timeline.start % every) % every; at <= length; at += every)
    plot.x_tick(ratio(at.count(), length.count()), date_text(timeline.start + at, pattern));
}

void add_bar(Plot& plot, const Timeline& timeline, std::size_t index, std::uint64_t ceiling) {
  const Timeline::Step& step = timeline.steps[index];
  const double slot = plot.x(ratio(1, timeline.steps.size())) - plot.x(0);
  const double start = plot.x(ratio(index, timeline.steps.size())) + slot * 0.08;
  plot.add("<g><title>{}: {} admitted, {} refused</title>",
           date_text(timeline.start + timeline.step * static_cast<Duration::rep>(index)),
           grouped(step.admitted), grouped(step.refused));
  double base = plot.y(0);
  for (const auto& [style, count] : {std::pair("admitted", step.admitted - step.flagged),
                                     {"flagged", step.flagged},
                                     {"refused", step.refused}}) {
    if (count == 0) continue;
    // A single refusal must show.
    const double height = std::max(plot.y(0) - plot.y(ratio(count, ceiling)), 1.5);
    base -= height;
    plot.add(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", style,
             start, base, slot * 0.84, height);
  }
  plot.add("</g>");
}

/// Anything up to `least`, such as zero, is at its start.
class LogScale {
 public:
  LogScale(double least, double most) : least_(least), most_(most) {}

  double operator()(auto value) const {
    return std::log(std::max(static_cast<double>(value), least_) / least_) /
           std::log(most_ / least_);
  }

  void for_each_tick(const auto& visit) const {
    for (std::uint64_t tick = 1; static_cast<double>(tick) <= most_;
         tick = most_ > 500 ? tick * 10 : round_tick(tick + 1))
      visit((*this)(tick), brief(tick));
  }

 private:
  double least_;
  double most_;
};

/// Its label points away from the `other` marker, if there is room.
void add_marker(Plot& plot, double at, double other, double height, const char* style,
                std::int64_t count) {
  plot.add(R"(<path class="marker {}" d="M{:.1f} {}V{}"/>)", style, plot.x(at), plot.y(0),
           plot.y(1));
  const bool points_left = at > 0.25 && at < other;
  plot.text(plot.x(at) + (points_left ? -6 : 6), plot.y(height), points_left ? "end" : "start",
            fmt::format("{} {}", style, grouped(count)), fmt::format("label {}", style));
}

}  // namespace

std::string plot_traffic(const Timeline& timeline) {
  std::uint64_t most = 1;
  for (const Timeline::Step& step : timeline.steps)
    most = std::max(most, step.admitted + step.refused);
  const std::uint64_t tick = round_tick((most + 4) / 5);
  const std::uint64_t ceiling = (most + tick - 1) / tick * tick;
  Plot plot(1000, 220, "Admitted and refused requests over time");
  for (std::uint64_t at = 0; at <= ceiling; at += tick) plot.y_tick(ratio(at, ceiling), brief(at));
  add_time_ticks(plot, timeline);
  for (std::size_t i = 0; i < timeline.steps.size(); ++i) add_bar(plot, timeline, i, ceiling);
  return plot.finish();
}

std::string plot_peaks(const LimitReport& limit) {
  const Limit& rule = limit.rule.limit;
  // A quarter of the width stays free for the last marker's label.
  const double widest = std::max(
      1.3 * static_cast<double>(limit.peaks.rbegin()->first),
      std::pow(1.25 * static_cast<double>(std::max(limit.suggestion->count, rule.count)), 1.33));
  std::uint64_t refused = sample_count(limit.peaks);
  const LogScale across(0.8, widest);
  const LogScale up(0.5, 1.5 * static_cast<double>(refused));
  Plot plot(520, 250, "How many each count would refuse");
  plot.y_tick(0, "0");
  up.for_each_tick([&](double at, const std::string& label) { plot.y_tick(at, label); });
  across.for_each_tick([&](double at, const std::string& label) { plot.x_tick(at, label); });

  plot.add(R"(<path class="curve" d="M{} {}V{:.1f})", plot.x(0), plot.y(0), plot.y(up(refused)));
  for (const auto& [peak, samples] : limit.peaks) {
    refused -= samples;
    const std::int64_t spared_from = rule.counts == Counts::all ? peak : peak + 1;
    plot.add("H{:.1f}V{:.1f}", plot.x(std::min(across(spared_from), 1.0)), plot.y(up(refused)));
  }
  plot.add(R"("/>)");
  const double now = across(rule.count);
  const double suggested = across(limit.suggestion->count);
  // Its count is for a shorter span than the peaks' if the log is coarser than the limit.
  if (limit.span == rule.per) add_marker(plot, now, suggested, 0.94, "now", rule.count);
  add_marker(plot, suggested, now, 0.85, "suggested", limit.suggestion->count);
  return plot.finish();
}

}  // namespace sluice::replay
