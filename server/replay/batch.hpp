#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rehearsal.hpp>

namespace sluice::replay {

/// A `LimitVerdict` that outlasts its decision, and is small enough to hand to another core.
struct Sighting {
  std::uint64_t key_hash;
  Duration time;
  /// Offsets into its batch's `packed` and `keys`.
  std::size_t request_at;
  std::size_t key_at;
  std::uint32_t key_size;
  std::uint32_t limit;
  LimitVerdict::Kind kind;
  bool counts;
  bool is_overridden;
  bool in_whole_seconds;
};

/// Some requests in time order, and what the limits made of them once they are decided.
struct alignas(64) Batch {
  void note(std::size_t request_at, const LoggedRequest& request, const LimitVerdict& verdict) {
    Sighting& seen = sightings.emplace_back();
    seen.key_hash = verdict.key_hash;
    seen.time = request.time;
    seen.request_at = request_at;
    seen.key_at = keys.size();
    seen.key_size = static_cast<std::uint32_t>(verdict.key.size());
    seen.limit = static_cast<std::uint32_t>(verdict.limit);
    seen.kind = verdict.kind;
    seen.counts = verdict.counts;
    seen.is_overridden = verdict.is_overridden;
    seen.in_whole_seconds = request.in_whole_seconds;
    keys += verdict.key;
  }

  void clear() {
    packed.clear();
    keys.clear();
    sightings.clear();
  }

  std::string packed;
  std::string keys;
  std::vector<Sighting> sightings;
};

}  // namespace sluice::replay
