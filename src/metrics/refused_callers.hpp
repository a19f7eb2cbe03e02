#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/metrics.hpp>

#include "kernel/reading.hpp"
#include "metrics/series.hpp"
#include "store/memory/fingerprint.hpp"
#include "thread/spin_lock.hpp"

namespace sluice::detail {

/// Finds the callers whom limits have lately refused most, in bounded memory. Thread-safe.
///
/// A caller hashes to a set of a few places. One that finds no place there takes a refusal's weight
/// off the lightest, and has its place once nothing is left, as in Misra and Gries' summary. So a
/// flood of one-time callers churns one place of a set, and leaves the others alone.
class RefusedCallers {
 public:
  static constexpr std::size_t max_listed = 50;
  static constexpr Micros half_life = 120'000'000;
  static constexpr Micros max_age = 3'600'000'000;

  void add(std::uint64_t limit_tag, std::string_view subject, Micros now);
  /// Those of the limits in `policies`.
  [[nodiscard]] std::vector<RefusedCaller> list(const SeriesList& policies, Micros now) const;

 private:
  struct Entry {
    /// One for each refusal, halved with every `half_life`.
    [[nodiscard]] double weight_at(Micros now) const;
    void reweigh(double change, Micros now);

    std::uint64_t hash = 0;
    double weight = 0;
    /// In half-lives.
    std::int64_t weighed_in = 0;
    std::uint64_t count = 0;
    Micros last = 0;
    std::uint64_t limit_tag = 0;
    std::string subject;
  };
  using Set = std::array<Entry, 4>;
  static constexpr std::size_t set_count = 128;

  /// Threads write to different ones, as far as these go round.
  struct alignas(64) Table {
    mutable SpinLock lock;
    /// Empty until its first use.
    std::vector<Set> sets;
  };

  [[nodiscard]] std::vector<Entry> merged(Micros now) const;

  Fingerprinter fingerprint_;
  std::array<Table, 32> tables_;
};

}  // namespace sluice::detail
