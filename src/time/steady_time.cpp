#include "time/steady_time.hpp"

#include <fstream>
#include <string>

namespace sluice::detail {

constinit thread_local CycleAnchor cycle_anchor{};

namespace {

std::int64_t steady_nanos() {
  return Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
}

#ifdef __x86_64__

/// The kernel keeps this clock source only while the counter is steady and equal on all cores.
bool kernel_trusts_cycles() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc";
}

struct Sample {
  std::uint64_t cycles;
  std::int64_t nanos;
};

/// Where this thread's measurement of the rate began.
constinit thread_local Sample baseline{};

constexpr std::int64_t min_baseline_nanos = 10'000'000;
constexpr std::uint64_t max_sample_cycles = 2'000;
constexpr std::uint64_t valid_micros = 1'000;

void anchor_at(Sample sample) {
  CycleAnchor& anchor = cycle_anchor;
  const std::int64_t nanos = sample.nanos - baseline.nanos;
  if (baseline.cycles == 0 || sample.cycles <= baseline.cycles) {
    baseline = sample;
  } else if (nanos >= min_baseline_nanos) {
    const Wide cycles = sample.cycles - baseline.cycles;
    const auto per_cycle = static_cast<std::uint64_t>((Wide{nanos} << 32) / 1000 / cycles);
    // A suspension moves one clock without the other, so a rate is used only once it repeats.
    const bool repeats =
        per_cycle > 0 && per_cycle - anchor.per_cycle + per_cycle / 2048 <= per_cycle / 1024;
    anchor.valid_cycles = repeats ? (valid_micros << 32) / per_cycle : 0;
    anchor.per_cycle = per_cycle;
    baseline = sample;
  }
  anchor.cycles = sample.cycles;
  anchor.time = sample.nanos / 1000;
  anchor.fraction = (static_cast<std::uint64_t>(sample.nanos % 1000) << 32) / 1000;
}

#endif

}  // namespace

Micros anchor_system_time() {
#ifdef __x86_64__
  static const bool trusted = kernel_trusts_cycles();
  if (trusted) {
    const std::uint64_t before = __builtin_ia32_rdtsc();
    const std::int64_t nanos = steady_nanos();
    const std::uint64_t spread = __builtin_ia32_rdtsc() - before;
    // A wider spread means that the thread was interrupted between the two clocks.
    if (spread <= max_sample_cycles) anchor_at({before + spread / 2, nanos});
    return nanos / 1000;
  }
#endif
  return steady_nanos() / 1000;
}

}  // namespace sluice::detail
