#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/permit.hpp>
#include <sluice/resilience.hpp>
#include <sluice/store.hpp>

namespace sluice {

struct Histogram {
  struct Bucket {
    Duration up_to{};
    /// With those of the buckets before it.
    std::uint64_t count = 0;
  };

  std::vector<Bucket> buckets{};
  /// With the times that are past the last bucket.
  std::uint64_t count = 0;
  double sum_seconds = 0;
};

struct LimitMetrics {
  /// Its `name`, or else what it counts, such as "ip:1m:sliding_window". Unique in its policy, and
  /// the same after a change of `count`.
  std::string id{};
  /// As `Rejection::limit`.
  std::string label{};
  std::string key{};
  bool dry_run = false;
  /// Calls that passed all limits, and fitted this one.
  std::uint64_t admitted = 0;
  /// Calls whose refusal names it.
  std::uint64_t refused = 0;
  /// Admitted calls that it would have refused but for `dry_run`.
  std::uint64_t would_refuse = 0;
  /// Calls that lacked a field of its key.
  std::uint64_t key_missing = 0;
  /// Calls that it made wait for their turn.
  std::uint64_t queued = 0;
};

struct PolicyMetrics {
  std::string name{};
  /// Calls that it applied to: those admitted, those it refused, and those another policy refused.
  std::uint64_t matched = 0;
  std::uint64_t admitted = 0;
  /// Has every reason that a decision can give.
  std::map<Reason, std::uint64_t> refused{};
  /// Admitted calls that one of its `dry_run` limits would have refused.
  std::uint64_t would_refuse = 0;
  /// Calls that lacked a field for one of its limits.
  std::uint64_t key_missing = 0;
  /// Waits for a turn, a lock or a place: all that have begun, and those that go on now.
  std::uint64_t queued = 0;
  std::uint64_t waiting = 0;
  /// Of the waits that have ended.
  Histogram queue_wait{};
  /// Replies that its `fallback` gave. Empty without one.
  std::map<Trigger, std::uint64_t> fallbacks{};
  /// Calls in flight on this node, if it has `concurrency`.
  std::optional<std::int64_t> in_flight{};
  std::vector<LimitMetrics> limits{};
};

struct BreakerMetrics {
  /// Empty for the rule file's own upstream.
  std::string policy{};
  std::string upstream{};
  BreakerState state = BreakerState::closed;
};

/// One key field of a caller. The value is a caller's own text, and may hold any byte.
struct CallerField {
  /// Such as "param.mobile" or "ip".
  std::string name{};
  std::string value{};
  /// Whether "NAME=VALUE" names the caller to `sluice inspect`. If not, the value stands in for one
  /// that is a credential or too long ("#" and a digest) or that is missing ("<empty>").
  bool is_literal = true;

  bool operator==(const CallerField&) const = default;
};

struct RefusedCaller {
  std::string policy{};
  /// As `LimitMetrics::label`.
  std::string limit{};
  std::vector<CallerField> caller{};
  /// Refusals since it came on the list. Never too high.
  std::uint64_t count = 0;
  Duration since_last{};
};

/// An engine's figures at one moment. Counts run from its start, through every `load`.
struct Metrics {
  /// Each call once, however many policies applied to it.
  std::uint64_t admitted = 0;
  std::uint64_t refused = 0;
  /// Requests that passed because no policy applied.
  std::uint64_t unmatched = 0;
  /// Without waits in a queue. A busy thread times a sample, and counts it for the rest.
  Histogram decision_time{};
  /// Those of the rules in force and of guards, by name.
  std::vector<PolicyMetrics> policies{};
  std::vector<BreakerMetrics> breakers{};

  /// "memory" or "redis".
  std::string store_kind{};
  StoreStats store{};
  /// Of the decisions that Redis answered.
  Histogram store_round_trip{};

  std::uint64_t log_lines_written = 0;
  std::uint64_t log_lines_dropped = 0;

  /// Up to 50 callers whom limits have refused in the last hour. Recent refusals weigh more, and
  /// the heaviest comes first. It holds identities, so show it only to an operator.
  std::vector<RefusedCaller> most_refused{};
};

/// Everything but `most_refused`, in Prometheus' text format.
[[nodiscard]] std::string prometheus_text(const Metrics& metrics);
inline constexpr std::string_view prometheus_content_type =
    "text/plain; version=0.0.4; charset=utf-8";

/// The enumerator's name, as a rule file and a label spell it.
[[nodiscard]] std::string_view to_string(Reason reason);
[[nodiscard]] std::string_view to_string(Trigger trigger);

/// One decision. All of it is borrowed until the callback returns.
struct DecisionEvent {
  /// The answer, with its rejection, quota and dry runs.
  const Permit& permit;
  /// Those that applied, the most specific first.
  std::span<const std::string_view> policies{};
  /// When the call arrived, since the Unix epoch.
  Duration time{};
  /// Empty unless the call was an HTTP request. The path is as it was sent, without the query.
  std::string_view method{};
  std::string_view path{};
  /// The client's address, and the key fields that were read and found, as they are counted.
  std::span<const CallerField> caller{};
  /// In queues.
  Duration waited{};
};

/// Told of each decision before its caller is, on any thread. It must neither block nor throw.
using DecisionCallback = std::function<void(const DecisionEvent&)>;

}  // namespace sluice
