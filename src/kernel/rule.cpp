#include "kernel/rule.hpp"

#include <algorithm>
#include <chrono>

namespace sluice::detail {
namespace {

using std::chrono::microseconds;

constexpr std::int64_t default_cells = 30;

Micros round_up(Span span) { return span.whole + (span.part > 0); }

Quota quota_of(const PaceRule& rule, const Reading& reading) {
  const Wide owed = rule.units({reading.time, reading.amount});
  const auto spent =
      static_cast<std::int64_t>(std::min<Wide>((owed + rule.per - 1) / rule.per, rule.burst));
  const Micros reset = spent == 0 ? 0 : round_up(rule.span(owed - Wide{spent - 1} * rule.per));
  return {rule.burst, rule.burst - spent, microseconds(reset),
          microseconds(round_up(rule.capacity))};
}

Quota quota_of(const WindowRule& rule, const Reading& reading) {
  return {rule.count, std::max<std::int64_t>(rule.count - reading.amount, 0),
          microseconds(reading.time), microseconds(rule.per)};
}

}  // namespace

Rule make_rule(const Limit& limit) {
  const Micros per = std::chrono::duration_cast<microseconds>(limit.per).count();
  switch (limit.algorithm) {
    case Algorithm::token_bucket:
      return PaceRule(limit.count, per, limit.burst.value_or(limit.count));
    case Algorithm::leaky_bucket:
      return PaceRule(limit.count, per, 1);
    case Algorithm::fixed_window:
      return WindowRule{limit.count, per, WindowRule::fixed};
    case Algorithm::sliding_log:
      return WindowRule{limit.count, per, 1};
    case Algorithm::sliding_window:
      break;
  }
  const std::int64_t cells = limit.cells.value_or(default_cells);
  return WindowRule{limit.count, per, limit.count <= cells ? 1 : std::max<Micros>(per / cells, 1)};
}

Quota quota(const Rule& rule, const Reading& reading) {
  return std::visit([&](const auto& kind) { return quota_of(kind, reading); }, rule);
}

Micros wait(const Rule& rule, const Reading& reading, std::int64_t cost) {
  const auto* pace = std::get_if<PaceRule>(&rule);
  if (pace == nullptr) return reading.time;
  const Span owed = pace->add({reading.time, reading.amount}, pace->price(cost));
  return owed.whole - pace->capacity.whole + (owed.part > pace->capacity.part);
}

Micros longest_wait(const Rule& rule, std::int64_t cost) {
  const auto* pace = std::get_if<PaceRule>(&rule);
  return pace ? round_up(pace->price(cost)) : std::get<WindowRule>(rule).per;
}

Reading without(const Rule& rule, Reading reading, std::int64_t permits) {
  const auto* pace = std::get_if<PaceRule>(&rule);
  if (pace == nullptr) return {reading.fits, reading.time, reading.amount - permits};
  const Wide owed = pace->units({reading.time, reading.amount}) - Wide{permits} * pace->per;
  const Span left = pace->span(std::max<Wide>(owed, 0));
  return {reading.fits, left.whole, left.part};
}

}  // namespace sluice::detail
