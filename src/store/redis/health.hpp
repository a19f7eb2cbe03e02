#pragma once

#include <atomic>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/log.hpp>

#include "store/redis/topology.hpp"

namespace sluice::detail::redis {

/// Tells the operator about Redis: one line when it fails, one when it is back, and once whether it
/// may evict keys.
class Health {
 public:
  explicit Health(LogSink log) : log_(std::move(log)) {}

  /// May be called from any thread.
  [[nodiscard]] bool is_good() const { return !reported_down_; }

  void observe(const Topology& topology);
  /// A server that is up turned a call down, as when it is full.
  void call_failed(const Link& link, std::string_view error);
  /// A call wrote something.
  void call_wrote() {
    if (!call_problem_.empty()) [[unlikely]] {
      call_problem_.clear();
      report();
    }
  }

 private:
  void report();
  void check_eviction(Link& link);

  LogSink log_;
  std::string link_problem_;
  std::string call_problem_;
  bool links_are_up_ = false;
  std::atomic<bool> reported_down_ = false;
  std::set<Endpoint> checked_;
};

/// What is wrong with the eviction policy in this reply to `INFO memory`, or nothing.
[[nodiscard]] std::string eviction_risk(const Reply& info);

inline constexpr std::string_view eviction_remedy =
    "set maxmemory-policy noeviction, or give Sluice a Redis of its own";

}  // namespace sluice::detail::redis
