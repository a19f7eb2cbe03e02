#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include <sluice/clock.hpp>
#include <sluice/log.hpp>

#include "store/redis/batch.hpp"
#include "store/redis/health.hpp"
#include "store/redis/job.hpp"
#include "store/redis/subscriptions.hpp"
#include "store/redis/topology.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

/// Takes jobs to the servers that own their keys: at once when a server is idle, and in shared
/// calls when it is not. A part is sent again only when Redis has said that it did not run.
/// Only `is_down`, `is_healthy` and `has_one_server` may be called from outside the loop.
class Dispatcher {
 public:
  /// `clock` replaces Redis's, and may be null. `finished` is told how many jobs have been.
  Dispatcher(EventLoop& loop, const Settings& settings, LogSink log,
             std::shared_ptr<const Clock> clock, std::function<void(std::size_t)> finished);

  /// While a call is in flight, another follows only if it is at least this full.
  static constexpr std::size_t min_extra_round_jobs = 16;

  using Jobs = std::vector<std::unique_ptr<Job>>;

  /// Leaves `jobs` empty.
  void start(Jobs& jobs);
  [[nodiscard]] Subscriptions& subscriptions() { return subscriptions_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] bool is_healthy() const { return health_.is_good(); }
  /// Whether no server is up or worth waiting for.
  [[nodiscard]] bool is_down() const { return is_down_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool has_one_server() const {
    return has_one_server_.load(std::memory_order_relaxed);
  }

 private:
  /// What waits for one server.
  struct Lane {
    std::deque<std::unique_ptr<Job>> queue;
    std::size_t calls_in_flight = 0;
    bool has_script = true;
  };
  struct Call {
    std::shared_ptr<Link> link;
    Jobs jobs;
  };

  /// Queues a job's next part, or sets it aside to be finished.
  void route(std::unique_ptr<Job> job);
  /// Sends what can be sent, and then finishes the jobs that are settled.
  void pump();
  void send_round(const std::shared_ptr<Link>& link, Lane& lane);
  void send(Lane& lane, Call call);
  void answered(Call& call, const Reply* reply);
  void watch_replicas();
  /// Routes a job once the server's replicas have its last part.
  void await_replicas(const std::shared_ptr<Link>& link, std::unique_ptr<Job> job);
  void turned_down(Call& call, std::string_view error);
  void redirect(Call& call, std::string_view error);
  void fail(Jobs& jobs, GroupStatus status);
  void resend(Jobs& jobs);
  void topology_changed();

  EventLoop& loop_;
  std::shared_ptr<const Clock> clock_;
  std::function<void(std::size_t)> finished_;
  LogSink log_;
  Health health_;
  Topology topology_;
  Subscriptions subscriptions_;
  std::map<std::shared_ptr<Link>, Lane> lanes_;
  /// Jobs that wait for the topology or for a connection.
  Jobs parked_;
  Jobs settled_;
  Batch batch_;
  /// Replicas matter only from the first claim on.
  bool has_claims_ = false;
  std::atomic<bool> is_down_ = false;
  std::atomic<bool> has_one_server_ = false;
};

}  // namespace sluice::detail::redis
