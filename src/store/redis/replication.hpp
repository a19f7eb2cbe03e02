#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <sluice/log.hpp>

#include "store/redis/resp.hpp"
#include "store/redis/settings.hpp"
#include "thread/event_loop.hpp"

namespace sluice::detail::redis {

class Link;

/// Knows whether a primary has replicas, and has them confirm its writes, so that a failover
/// cannot forget a claim that was granted.
class Replication {
 public:
  Replication(EventLoop& loop, const Settings& settings, Link& link)
      : settings_(settings), link_(link), poll_(loop) {}

  /// Follows the replicas until `disconnect`. The first news of them comes before the reply to
  /// any later command. Only while the link is up.
  void watch(const LogSink& log);
  void disconnect() {
    poll_.cancel();
    waiters_ = nullptr;
  }

  /// How many replicas must confirm a claim.
  [[nodiscard]] std::int64_t needed() const {
    return settings_.replicas.value_or(has_replica_ ? 1 : 0);
  }
  /// Whether they failed to, and have not caught up since. Asking again would only hold up the
  /// connection, which limits share.
  [[nodiscard]] bool is_stalled() const { return is_stalled_; }

  /// Tells `done`, later, whether the replicas have all that the server has answered so far. Only
  /// from the handler of a reply, and `done` must keep the link.
  void confirm(std::function<void(bool)> done);

 private:
  using Waiters = std::vector<std::function<void(bool)>>;

  void poll();
  void learn(const Reply& info);
  void note_presence(bool is_present);
  void stall(const Reply& answer);
  void say(LogLevel level, std::string_view news) const;

  const Settings& settings_;
  Link& link_;
  LogSink log_;
  Timer poll_;
  bool has_replica_ = false;
  std::optional<std::chrono::steady_clock::time_point> missing_since_;
  bool is_stalled_ = false;
  bool has_warned_ = false;
  /// The place in the replication stream that ends a stall.
  std::optional<std::int64_t> target_;
  /// Those that the `WAIT` in flight answers.
  std::shared_ptr<Waiters> waiters_;
};

}  // namespace sluice::detail::redis
