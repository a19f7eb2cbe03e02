#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include <sluice/callers.hpp>

// `Figures` of openapi.yaml, which nodes also tell each other.
namespace sluice::server::admin {

struct LimitFigures {
  std::string id, name, key;
  bool dry_run = false;
  std::uint64_t admitted = 0, refused = 0, would_refuse = 0, key_missing = 0, queued = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LimitFigures, id, name, key, dry_run, admitted, refused,
                                   would_refuse, key_missing, queued)

struct PolicyFigures {
  std::string name;
  std::vector<std::string> match;
  std::uint64_t matched = 0, admitted = 0, refused = 0, would_refuse = 0;
  std::vector<LimitFigures> limits{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PolicyFigures, name, match, matched, admitted, refused,
                                   would_refuse, limits)

struct RefusedFigures {
  std::string policy, limit;
  CallerFields fields{};
  bool nameable = true;
  std::uint64_t count = 0;
  std::int64_t since_last_ms = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefusedFigures, policy, limit, fields, nameable, count,
                                   since_last_ms)

struct BreakerFigures {
  std::string name, policy, state;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BreakerFigures, name, policy, state)

struct StoreFigures {
  std::string kind{};
  bool healthy = true;
  std::uint64_t errors = 0, keys = 0, max_keys = 0, overflowed = 0;
  bool file_failing = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoreFigures, kind, healthy, errors, keys, max_keys, overflowed,
                                   file_failing)

struct Figures {
  std::uint64_t admitted = 0, refused = 0, unmatched = 0;
  std::vector<PolicyFigures> policies{};
  std::vector<RefusedFigures> most_refused{};
  std::vector<BreakerFigures> breakers{};
  StoreFigures store{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Figures, admitted, refused, unmatched, policies, most_refused,
                                   breakers, store)

struct NodeReport {
  int pid = 0;
  Figures figures{};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeReport, pid, figures)

/// This node's, as text.
[[nodiscard]] std::string write_report(const Metrics& metrics, const Rules& rules);
/// Nothing unless `text`, which may be any bytes, is a report.
[[nodiscard]] std::optional<NodeReport> read_report(const std::string& text);

/// The first node's names and order prevail.
[[nodiscard]] Figures sum_of(const std::vector<Figures>& nodes);

}  // namespace sluice::server::admin
