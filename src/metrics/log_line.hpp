#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/metrics.hpp>
#include <sluice/rules.hpp>

#include "text/hmac.hpp"

namespace sluice::detail {

/// Who made a call, and when. As in `DecisionEvent`, but owned.
struct Arrival {
  Duration time{};
  std::string method{};
  std::string path{};
  std::vector<CallerField> caller{};
};

/// A decision on its way to the log, not yet masked.
struct LoggedDecision {
  Arrival arrival;
  std::vector<std::string> policies;
  std::optional<Rejection> rejection;
  std::vector<std::string> would_refuse;
  Duration waited;
};

/// Writes decisions as lines, with pseudonyms in place of all that a caller chose. Thread-safe.
class LineFormat {
 public:
  /// `rules` are valid, and have a `decision_log`.
  LineFormat(const Rules& rules, std::string_view secret);

  void append(std::string& out, const LoggedDecision& decision) const;

 private:
  void append_caller(std::string& out, const std::vector<CallerField>& caller) const;
  [[nodiscard]] std::string pseudonym(std::string_view name, std::string_view value) const;
  [[nodiscard]] std::string masked_path(std::string_view path) const;
  /// Adds to `kept` how many segments are shown as they are.
  [[nodiscard]] std::string masked_reading(std::string_view path, std::size_t& kept) const;
  [[nodiscard]] std::string_view stem_of(std::string_view segment) const;
  [[nodiscard]] std::string masked_segment(std::string_view folded, std::size_t& kept) const;

  Hmac hmac_;
  /// Folded.
  std::set<std::string, std::less<>> public_segments_;
};

[[nodiscard]] std::string dropped_line(Duration time, std::uint64_t count);

}  // namespace sluice::detail
