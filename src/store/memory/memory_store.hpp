#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <sluice/log.hpp>

#include "store/memory/budget.hpp"
#include "store/memory/transaction.hpp"
#include "store/store.hpp"
#include "thread/chore.hpp"

namespace sluice::detail {

/// Counts in this process: a table for each limit, under one set of locks and one budget.
/// It must outlive its meters and spaces.
class MemoryStore final : public Store {
 public:
  MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log = {});

  std::shared_ptr<const Meter> meter(MeterSpec spec) override;
  std::shared_ptr<const ClaimSpace> space(ClaimSpec spec) override;
  bool try_execute(Group& group) override;
  void submit(Group& group, std::function<void()> done) override;
  void watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) override;
  [[nodiscard]] StoreStats stats() const override { return budget_.stats(); }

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

  /// Up to `most` of the locks that are held, in no order. A refund of one's key by `any_owner`
  /// forces it.
  [[nodiscard]] std::vector<HeldLock> held_locks(std::size_t most);

  /// Reclaims lapsed keys, and the tables of limits that are gone. Runs by itself every second.
  void sweep();

 private:
  /// Account, identity, aspect and kernel.
  using TableName = std::tuple<std::string, std::string, std::string_view, std::size_t>;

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

  template <class Typed>
  std::shared_ptr<Typed> table(const TableName& name, auto&... arguments);
  void wake_watchers(const Group& released);
  void report_overflow();

  MemoryCore core_;
  alignas(64) KeyBudget budget_;
  std::atomic<std::size_t> attached_bytes_ = 0;
  std::mutex tables_mutex_;
  std::map<std::string, std::weak_ptr<KeyBudget::Account>> accounts_;
  /// A table outlives its limit until it is empty, so that a limit that returns finds its counts.
  std::map<TableName, std::shared_ptr<Sweepable>> tables_;
  std::mutex watches_mutex_;
  std::map<std::string, std::function<void()>, std::less<>> watches_;
  std::atomic<bool> has_watches_ = false;
  LogSink log_;
  /// The count of overflows at the last report, and when that was.
  std::uint64_t reported_overflows_ = 0;
  Micros reported_at_ = 0;
  Chore sweeping_;
};

}  // namespace sluice::detail
