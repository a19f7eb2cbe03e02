#include "replay/threshold.hpp"

#include <iterator>

namespace sluice::replay {
namespace {

Peaks::const_iterator first_outlier(const Peaks& peaks) {
  const std::int64_t fence = 10 * percentile(peaks, 900);
  auto ordinary = peaks.find(percentile(peaks, 500));
  for (auto next = std::next(ordinary); next != peaks.end(); ordinary = next++) {
    // The constant keeps a step from 1 to 4 from counting as a gap.
    if (next->first > fence || next->first > 3 * ordinary->first + 5) return next;
  }
  return peaks.end();
}

std::int64_t round_up(std::int64_t count) {
  if (count <= 10) return count;
  for (std::int64_t scale = 1;; scale *= 10) {
    for (const std::int64_t round : {12, 15, 20, 25, 30, 40, 50, 60, 80, 100}) {
      if (round * scale >= count) return round * scale;
    }
  }
}

}  // namespace

std::uint64_t sample_count(const Peaks& peaks) { return refused_at(peaks, 0, Counts::all); }

std::int64_t percentile(const Peaks& peaks, std::uint64_t thousandths) {
  const std::uint64_t rank = (sample_count(peaks) * thousandths + 999) / 1000;
  std::uint64_t seen = 0;
  for (const auto& [peak, samples] : peaks) {
    seen += samples;
    if (seen >= rank) return peak;
  }
  return 0;
}

std::uint64_t refused_at(const Peaks& peaks, std::int64_t count, Counts counts) {
  std::uint64_t refused = 0;
  const std::int64_t least = counts == Counts::all ? count + 1 : count;
  for (auto over = peaks.lower_bound(least); over != peaks.end(); ++over) refused += over->second;
  return refused;
}

std::optional<Suggestion> suggest_threshold(const Peaks& peaks, Counts counts) {
  if (peaks.empty()) return std::nullopt;
  const Peaks ordinary(peaks.begin(), first_outlier(peaks));
  const std::int64_t busy = percentile(ordinary, 990);
  const std::int64_t count = round_up(busy + (busy + 1) / 2);
  return Suggestion{.count = count,
                    .refused = refused_at(peaks, count, counts),
                    .outliers = sample_count(peaks) - sample_count(ordinary),
                    .highest_ordinary = ordinary.rbegin()->first,
                    .busy_ordinary = busy};
}

}  // namespace sluice::replay
