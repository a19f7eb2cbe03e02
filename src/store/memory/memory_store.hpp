#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <sluice/log.hpp>

#include "store/memory/catalog.hpp"
#include "store/memory/transaction.hpp"
#include "store/store.hpp"
#include "thread/chore.hpp"

namespace sluice::detail {

class StateKeeper;

/// Counts in this process: a table for each limit, under one set of locks and one budget.
/// It must outlive its meters and spaces.
class MemoryStore final : public Store {
 public:
  MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log = {});
  /// With a `file`, begins where that left off. Throws `ConfigError` if it is in use.
  MemoryStore(const StoreOptions& options, std::shared_ptr<const Clock> clock, LogSink log);
  ~MemoryStore() override;

  std::shared_ptr<const Meter> meter(MeterSpec spec) override;
  std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) override;
  bool try_execute(Group& group) override;
  void submit(Group& group, std::function<void()> done) override;
  void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) override;
  [[nodiscard]] StoreStats stats() const override;

  /// Null without a state file.
  [[nodiscard]] StateKeeper* keeper() { return keeper_.get(); }

  void execute(Group& group);
  [[nodiscard]] AnyTally tally(const MeterSpec& spec);

  /// A group of one charge, without the bookkeeping of a group.
  template <class KernelRule>
  Reading charge(const Tally<KernelRule>& tally, std::string_view subject, std::int64_t cost) {
    return locked(tally, subject,
                  [&](Fingerprint key, Micros now) { return tally.charge(key, cost, now); });
  }

  /// Makes a subject at least as spent as another store found it, for a charge of `spent`. Returns
  /// the receipt for that here.
  Micros mirror(const Meter& meter, std::string_view subject, const Reading& reading,
                std::int64_t spent);

  /// Reclaims lapsed keys, and the tables of limits that are gone. Runs by itself every second.
  void sweep() { catalog_.sweep(core_); }

 private:
  /// Calls `step(key, now)` under the subject's lock.
  template <class KernelRule, class Step>
  auto locked(const Tally<KernelRule>& tally, std::string_view subject, Step step) {
    const Fingerprint key = core_.fingerprint(subject);
    tally.prefetch(key);
    const Micros now = core_.time.now();
    Stripe& stripe = core_.stripes[stripe_of(key)];
    const std::lock_guard lock(stripe);
    return step(key, stripe.advance(now));
  }

  void wake_watchers(const Group& released);
  void report_overflow();

  MemoryCore core_;
  Catalog catalog_;
  std::mutex watches_mutex_;
  std::map<std::string, std::function<void()>, std::less<>> watches_;
  std::atomic<bool> has_watches_ = false;
  LogSink log_;
  /// The count of overflows at the last report, and when that was.
  std::uint64_t reported_overflows_ = 0;
  Micros reported_at_ = 0;
  std::unique_ptr<StateKeeper> keeper_;
  Chore sweeping_;
};

}  // namespace sluice::detail
