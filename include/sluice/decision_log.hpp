#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace sluice {

/// A log of decisions, one JSON object a line, with pseudonyms in place of identities. Lines that
/// cannot be written at once are dropped and counted.
struct DecisionLog {
  /// Appended to, and opened again by each `Engine::load`. "-" is standard output.
  std::string file{};
  /// The key of the pseudonyms, of at least 16 bytes. If empty, each engine draws its own.
  std::string secret{};
  /// Whether to leave out the calls that were admitted, but for those that a dry run would refuse.
  bool only_refused = false;
  /// Lines a second, in bursts of up to ten times as many.
  std::int64_t max_rate = 1000;
  /// A file of this size takes no more lines until it is rotated.
  std::size_t max_size = std::size_t{1} << 30;
  /// Path segments that are shown as they are, besides those that the policies' patterns name.
  std::vector<std::string> keep_segments{};
};

}  // namespace sluice
