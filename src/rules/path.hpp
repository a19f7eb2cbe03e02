#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The ways in which servers and routers read a request's path.
namespace sluice::detail {

/// The path of a request target, which may be a whole URL, without its query. Nothing if it is
/// malformed.
[[nodiscard]] std::optional<std::string_view> path_of(std::string_view target);

struct PathReading {
  std::string path{};
  /// Whether a part of the path was dropped, as only a faulty chain of servers would. Such a
  /// reading can add a policy, but cannot make a path ambiguous.
  bool truncated = false;
};

inline constexpr std::size_t max_path_readings = 64;

/// `path` itself, then what any sequence of servers' rewrites can make of it: decoding, merging
/// slashes, resolving dots and so on. Empty if the path is malformed or has too many readings.
[[nodiscard]] std::vector<PathReading> readings_of(std::string_view path);

/// A segment, decoded, without its `;matrix` parameters and outer whitespace.
[[nodiscard]] std::string segment_value(std::string_view segment);
/// One spelling for all the values that some router takes for the same literal.
[[nodiscard]] std::string fold_segment(std::string_view value);

}  // namespace sluice::detail
