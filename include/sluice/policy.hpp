#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <sluice/claims.hpp>
#include <sluice/clock.hpp>
#include <sluice/defer.hpp>
#include <sluice/fallback.hpp>
#include <sluice/limit.hpp>
#include <sluice/permit.hpp>
#include <sluice/resilience.hpp>
#include <sluice/signature.hpp>
#include <sluice/store.hpp>

namespace sluice {

struct Upstream {
  /// Such as "http://127.0.0.1:3000".
  std::string url{};
  /// The longest that the upstream may keep the proxy waiting: to connect, to take the request, to
  /// begin its reply, or between two pieces of it.
  Duration timeout = std::chrono::minutes(1);
  std::optional<Retry> retry{};
  std::optional<Breaker> breaker{};
  /// For an https `url`: PEM authorities to trust in place of the system's.
  std::string ca_file{};
  /// For an https `url`: the name that its certificate must bear, if that is not the URL's host.
  std::string server_name{};
};

/// An application's own envelope for refusals, in place of `application/problem+json`.
struct Refusal {
  /// The status of every refusal; each kind keeps its own if unset.
  std::optional<int> status{};
  /// JSON in which `{code}`, `{message}` and `{retry_after}` (whole seconds) are filled in. Text is
  /// escaped for use between quotes.
  std::string body{};
  /// `{code}` for each kind of refusal; its usual HTTP status where none is given.
  std::map<Reason, std::string> codes{};
};

/// A cap on the calls in flight for each key.
struct Concurrency {
  std::string key = "global";
  /// Required, unless `adaptive`, where it is the ceiling and 1000 if unset.
  std::optional<std::int64_t> max{};
  /// How long a call waits for a place.
  Duration wait{};
  /// Whether `max` is for all nodes on a Redis together, rather than for each.
  bool shared = false;
  /// How long a shared place outlives a node that has crashed.
  Duration lease = std::chrono::seconds(30);
  /// Whether the cap follows the latency that is measured, rather than staying at `max`.
  bool adaptive = false;
  std::string message{};
};

/// The protections of one endpoint or function.
struct Policy {
  /// Patterns such as "POST /sms/send", "/users/{id}" or "/**". A `Guard` needs none.
  std::vector<std::string> match{};
  /// Decided together: a call that one refuses spends nothing of the others.
  std::vector<Limit> limits{};
  std::optional<Idempotent> idempotent{};
  std::optional<Lock> lock{};
  std::optional<Signature> signature{};
  std::optional<Failure> failure{};
  std::optional<Concurrency> concurrency{};
  /// Acted on by the proxy, or by a `Deferrer`.
  std::optional<Defer> defer{};
  /// A share of calls is refused while the machine's CPU load, from 0 to 1, is above this.
  std::optional<double> max_cpu{};
  /// Lists of addresses, ranges and values such as "user=42". `deny` refuses those listed, `allow`
  /// all others unless it is unset, and `exempt` lifts this policy's limits.
  std::vector<std::string> deny{};
  std::optional<std::vector<std::string>> allow{};
  std::vector<std::string> exempt{};
  /// For the limits.
  OnStoreError on_store_error = OnStoreError::local;
  /// A field that is part of every limit's key, by which the policy is spread over a Redis Cluster.
  std::string shard_by{};
  /// In place of the rule file's. An empty `url` keeps the file's.
  std::optional<Upstream> upstream{};
  std::optional<Fallback> fallback{};
  /// In place of the rule file's.
  std::optional<Refusal> refusal{};
};

}  // namespace sluice
