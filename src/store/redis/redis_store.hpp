#pragma once

#include <memory>
#include <thread>

#include <sluice/clock.hpp>
#include <sluice/log.hpp>
#include <sluice/store.hpp>

#include "store/store.hpp"

namespace sluice::detail::redis {

class Worker;

/// Counts in Redis. One loop does all the I/O, so that every caller shares its connections and
/// calls, and its thread calls `done`. The store may be destroyed from there too.
class RedisStore final : public Store {
 public:
  /// Starts to connect. With a `clock`, that replaces Redis's, and keys are kept an hour longer,
  /// since Redis still expires them by its own.
  RedisStore(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock = {});
  RedisStore(const RedisStore&) = delete;
  RedisStore& operator=(const RedisStore&) = delete;
  /// Lets the groups that were submitted finish.
  ~RedisStore() override;

  std::shared_ptr<const Meter> meter(MeterSpec spec) override;
  std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) override;
  bool try_execute(Group& group) override;
  void submit(Group& group, std::function<void()> done) override;
  void flush() override;
  void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) override;
  void announce(const std::vector<std::string>& notices,
                const std::function<void(bool)>& done) override;
  void listen(const std::function<void(std::string_view)>& hear) override;
  [[nodiscard]] StoreStats stats() const override;

 private:
  Duration grace_;
  std::string node_;
  std::shared_ptr<Worker> worker_;
  std::thread thread_;
};

}  // namespace sluice::detail::redis
