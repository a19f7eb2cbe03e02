#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>

#include <sluice/log.hpp>

#include "store/memory/budget.hpp"
#include "store/memory/counts.hpp"
#include "store/memory/fingerprint.hpp"
#include "store/memory/stripe.hpp"
#include "store/store.hpp"
#include "thread/chore.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

/// Counts in this process: a table for each limit, under one set of locks and one budget.
/// It must outlive its meters.
class MemoryStore final : public Store {
 public:
  MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log = {});

  std::shared_ptr<const Meter> meter(MeterSpec spec) override;
  bool try_execute(Group& group) override;
  void execute(Group& group) override;
  void submit(Group& group, std::function<void()> done) override;
  [[nodiscard]] StoreStats stats() const override { return budget_.stats(); }

  [[nodiscard]] AnyCounts counts(const MeterSpec& spec);

  /// A group of one charge, without the bookkeeping of a group.
  template <class KernelRule>
  Reading charge(const Counts<KernelRule>& counts, std::string_view subject, std::int64_t cost) {
    return locked(counts, subject,
                  [&](Fingerprint key, Micros now) { return counts.charge(key, cost, now); });
  }

  /// Makes a subject at least as spent as another store found it, for a charge of `spent`.
  void mirror(const Meter& meter, std::string_view subject, const Reading& reading,
              std::int64_t spent);

  /// Reclaims lapsed keys, and the tables of limits that are gone. Runs by itself every second.
  void sweep();

 private:
  /// Policy, identity and kernel.
  using TableName = std::tuple<std::string, std::string, std::size_t>;

  /// Calls `step(key, now)` under the subject's lock.
  template <class KernelRule, class Step>
  auto locked(const Counts<KernelRule>& counts, std::string_view subject, Step step) {
    const Fingerprint key = fingerprint_(subject);
    counts.prefetch(key);
    const Micros now = time_.now();
    Stripe& stripe = stripes_[stripe_of(key)];
    const std::lock_guard lock(stripe);
    return step(key, stripe.advance(now));
  }

  void report_overflow();

  std::array<Stripe, stripe_count> stripes_;
  Fingerprinter fingerprint_;
  SteadyTime time_;
  alignas(64) KeyBudget budget_;
  std::mutex tables_mutex_;
  std::map<std::string, std::weak_ptr<KeyBudget::Account>> accounts_;
  /// A table outlives its limit until it is empty, so that a limit that returns finds its counts.
  std::map<TableName, std::shared_ptr<Sweepable>> tables_;
  LogSink log_;
  /// The count of overflows at the last report, and when that was.
  std::uint64_t reported_overflows_ = 0;
  Micros reported_at_ = 0;
  Chore sweeping_;
};

}  // namespace sluice::detail
