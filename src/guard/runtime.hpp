#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include <sluice/clock.hpp>
#include <sluice/limiter.hpp>
#include <sluice/log.hpp>

#include "guard/gate.hpp"
#include "guard/secret_cache.hpp"
#include "guard/waiting_room.hpp"
#include "metrics/monitor.hpp"
#include "metrics/weak_map.hpp"
#include "resilience/cpu_load.hpp"
#include "store/store.hpp"
#include "thread/scheduler.hpp"

namespace sluice::detail {

/// What lives for as long as an engine's store does, through every reload. Thread-safe.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  struct Options {
    /// Whether other nodes use the store too.
    bool is_shared = false;
    /// For dates. May be null.
    std::shared_ptr<const Clock> clock{};
    /// For waits and renewals, so it must keep pace with the store's. May be null.
    std::shared_ptr<const Clock> store_clock{};
    LogSink log{};
    DecisionCallback on_decision{};
  };

  Runtime(std::shared_ptr<Store> opened, Options given);

  [[nodiscard]] std::shared_ptr<CpuLoad> cpu_load();
  /// Logs a line that callers can cause, unless there have been too many of its kind.
  void warn(std::string_view kind, const std::function<std::string()>& line);

  const std::shared_ptr<Store> store;
  const Options options;
  Monitor monitor;
  /// The calls in flight, by policy.
  WeakMap<Gate> gates;
  SecretCache secrets;
  /// The longest `max_age` of any policy whose signatures would pass on another's paths too.
  std::atomic<Micros> longest_portable_age = 0;
  WaitingRoom room;
  Scheduler scheduler;

 private:
  std::mutex mutex_;
  std::shared_ptr<CpuLoad> cpu_load_;
  KeyedLimiter warnings_;
};

}  // namespace sluice::detail
