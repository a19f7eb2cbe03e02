#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/rehearsal.hpp>

// What a replay found. Text from a log has been through `shown`.
namespace sluice::replay {

/// Why a line is skipped.
enum class Flaw {
  unknown_format,
  bad_json,
  cut_short,
  too_long,
  no_time,
  no_client,
  no_status,
  no_request,
};

/// Some lines, and where the first of them is.
struct Lines {
  std::uint64_t count = 0;
  std::string file{};
  std::uint64_t line = 0;
};

struct FileReport {
  std::string name{};
  std::uint64_t requests = 0;
  std::map<Flaw, Lines> skipped{};
  /// Too far out of order to be counted by any limit.
  Lines late{};
  /// How many of its requests are a decision log's, and how many lines that says it dropped.
  std::uint64_t decisions = 0;
  std::uint64_t dropped = 0;
  /// Why some or all of it was not read, with the remedy; empty if all is well.
  std::string problem{};
  /// Whether it has no request, and yet is not empty.
  bool is_unreadable = false;
};

/// How many samples had each peak.
using Peaks = std::map<std::int64_t, std::uint64_t>;

struct Suggestion {
  std::int64_t count = 0;
  /// How many samples it would have refused, and how many were set aside to find it.
  std::uint64_t refused = 0;
  std::uint64_t outliers = 0;
  /// The highest peak that is no outlier's, and the 99th percentile of those.
  std::int64_t highest_ordinary = 0;
  std::int64_t busy_ordinary = 0;
};

struct CallerReport {
  std::string name{};
  std::uint64_t requests = 0;
  /// Requests that the limit refused, would refuse or may refuse.
  std::uint64_t over = 0;
  std::int64_t peak = 0;
};

struct LimitReport {
  std::string policy{};
  RehearsedLimit rule{};
  /// Requests that it could count. They are split by verdict, where `refused` includes `banned`.
  std::uint64_t requests = 0;
  std::uint64_t refused = 0;
  std::uint64_t banned = 0;
  std::uint64_t would_refuse = 0;
  std::uint64_t may_refuse = 0;
  std::uint64_t queued = 0;
  std::uint64_t callers = 0;
  std::uint64_t callers_over = 0;
  /// The span in which peaks are measured: `per`, unless the log is coarser.
  Duration span{};
  /// A sample is a caller, or for a shared key a span in which anything was counted.
  Peaks peaks{};
  std::optional<Suggestion> suggestion{};
  /// The most refused, and then the busiest.
  std::vector<CallerReport> top{};

  [[nodiscard]] std::uint64_t over() const { return refused + would_refuse + may_refuse; }
};

struct PolicyReport {
  std::string name{};
  std::uint64_t requests = 0;
};

/// Requests that something other than a limit refused, for one reason.
struct OtherRefusal {
  int status = 0;
  std::string policy{};
  std::string message{};
  std::uint64_t requests = 0;
  /// The first one's peer and path.
  std::string example{};
};

struct Timeline {
  struct Step {
    std::uint64_t admitted = 0;
    std::uint64_t refused = 0;
    /// Of the admitted: those that a limit would or may refuse.
    std::uint64_t flagged = 0;
  };

  Duration start{};
  Duration step = std::chrono::seconds(1);
  std::vector<Step> steps{};
};

struct Report {
  /// Late requests are among the admitted.
  std::uint64_t admitted = 0;
  std::uint64_t refused = 0;
  /// Of the admitted.
  std::uint64_t would_refuse = 0;
  std::uint64_t may_refuse = 0;
  std::uint64_t queued = 0;
  /// Of the first and the last request.
  Duration from{};
  Duration to{};
  std::vector<FileReport> files{};
  std::vector<PolicyReport> policies{};
  std::vector<LimitReport> limits{};
  std::vector<OtherRefusal> other_refusals{};
  std::vector<Gap> gaps{};
  Timeline timeline{};
  /// Over all files. The first line is in the first file named that has any.
  std::map<Flaw, Lines> skipped_by_flaw{};
  std::uint64_t skipped = 0;
  Lines late{};

  [[nodiscard]] std::uint64_t requests() const { return admitted + refused; }
};

/// For a terminal.
[[nodiscard]] std::string as_table(const Report& report);
[[nodiscard]] std::string as_json(const Report& report);
/// One page that has no script and loads nothing.
[[nodiscard]] std::string as_html(const Report& report);

}  // namespace sluice::replay
