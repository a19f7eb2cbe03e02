#pragma once

#include <cstddef>
#include <cstdint>

namespace sluice {

inline constexpr std::size_t default_max_keys = std::size_t{1} << 22;

/// Where an engine keeps its counts.
struct StoreOptions {
  /// The most keys held in memory; a caller counted by three limits is three keys. Past it, new
  /// keys share overflow counters, and nothing that was spent is forgotten.
  std::size_t max_keys = default_max_keys;

  bool operator==(const StoreOptions&) const = default;
};

struct StoreStats {
  /// Keys held in memory, including lapsed ones that are not yet reclaimed.
  std::size_t keys = 0;
  std::size_t max_keys = 0;
  /// Admissions counted on a shared overflow counter because the table was full.
  std::uint64_t overflowed = 0;
};

}  // namespace sluice
