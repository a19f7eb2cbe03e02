#include "kernel/rule.hpp"

#include <algorithm>
#include <chrono>

namespace sluice::detail {
namespace {

constexpr std::int64_t default_cells = 30;

}  // namespace

Rule make_rule(const Limit& limit) {
  const Micros per = to_micros(limit.per);
  const Micros max_wait = to_micros(limit.max_wait.value_or(Duration()));
  if (limit.algorithm == Algorithm::token_bucket || limit.algorithm == Algorithm::leaky_bucket) {
    const std::int64_t size =
        limit.algorithm == Algorithm::leaky_bucket ? limit.cost : limit.burst.value_or(limit.count);
    const PaceRule bucket(limit.count, per, size, max_wait);
    return limit.warm_up ? Rule(WarmRule{bucket, to_micros(*limit.warm_up)}) : bucket;
  }
  const std::int64_t cells = limit.cells.value_or(default_cells);
  const bool is_exact = limit.algorithm == Algorithm::sliding_log || limit.count <= cells;
  const Micros width = is_exact ? 1 : std::max<Micros>(per / cells, 1);
  return WindowRule{limit.count, per,
                    limit.algorithm == Algorithm::fixed_window ? WindowRule::fixed : width,
                    max_wait};
}

Rule make_rule(const Ban& ban) {
  const Micros first = to_micros(ban.duration);
  if (ban.factor == 1) return BanRule{first, 1, first, 0};
  const Micros longest = std::max(first, to_micros(ban.max.value_or(std::chrono::days(30))));
  return BanRule{first, ban.factor, longest, longest};
}

Micros delay(const Rule& rule, const Reading& reading) {
  if (const auto* window = std::get_if<WindowRule>(&rule))
    return reading.amount > window->count ? reading.time : 0;
  const PaceRule* pace = bucket_of(rule);
  return pace && pace->max_wait > 0 ? std::max<Micros>(wait(rule, reading, 0), 0) : 0;
}

Micros wait(const Rule& rule, const Reading& reading, std::int64_t cost) {
  const auto* pace = bucket_of(rule);
  if (pace == nullptr || is_banned(reading)) return reading.time;
  const Span owed = pace->add({reading.time, reading.amount}, pace->price(cost));
  return owed.whole - pace->capacity.whole + (owed.part > pace->capacity.part);
}

Micros longest_wait(const Rule& rule, std::int64_t cost) {
  if (const auto* window = std::get_if<WindowRule>(&rule)) return window->per + window->max_wait;
  if (const auto* ban = std::get_if<BanRule>(&rule)) return ban->longest;
  const PaceRule& pace = *bucket_of(rule);
  return round_up(pace.price(cost)) * (std::holds_alternative<WarmRule>(rule) ? 3 : 1) +
         pace.max_wait;
}

Reading without(const Rule& rule, Reading reading, std::int64_t permits) {
  const auto* pace = bucket_of(rule);
  if (std::holds_alternative<BanRule>(rule) || is_banned(reading)) return reading;
  if (pace == nullptr) return {reading.fits, reading.time, reading.amount - permits};
  const Wide owed = pace->units({reading.time, reading.amount}) - Wide{permits} * pace->per;
  const Span left = pace->span(std::max<Wide>(owed, 0));
  return {reading.fits, left.whole, left.part};
}

}  // namespace sluice::detail
