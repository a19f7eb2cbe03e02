#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/method.hpp"

namespace sluice::detail {

/// A parsed `match`, such as "POST /users/{id}" or "/api/**".
struct Pattern {
  static constexpr std::size_t max_segments = 30;

  struct Segment {
    /// Whether it is `{name}` or `*`, and so matches any one segment.
    bool is_wildcard = false;
    /// A literal, decoded and folded; or a wildcard's name, if it has one.
    std::string text{};
  };

  /// Throws `ConfigError` with an empty `where`.
  explicit Pattern(std::string_view source);

  /// Which segment is `{name}`.
  [[nodiscard]] std::optional<std::size_t> position_of(std::string_view name) const;

  Methods methods = every_method;
  /// Without a final `**`.
  std::vector<Segment> segments;
  /// Whether it ends in `**`.
  bool has_rest = false;
  /// One spelling for all patterns that mean the same.
  std::string text;
};

}  // namespace sluice::detail
