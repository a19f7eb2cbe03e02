#include "store/memory/memory_store.hpp"

#include <chrono>
#include <utility>
#include <variant>

#include "store/file/keeper.hpp"

namespace sluice::detail {

MemoryStore::MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log)
    : MemoryStore({.max_keys = max_keys}, std::move(clock), std::move(log)) {}

MemoryStore::MemoryStore(const StoreOptions& options, std::shared_ptr<const Clock> clock,
                         LogSink log)
    : core_(std::move(clock)),
      catalog_(options.max_keys),
      log_(std::move(log)),
      keeper_(options.file.value_or("").empty()
                  ? nullptr
                  : std::make_unique<StateKeeper>(options, core_, catalog_, log_)),
      sweeping_(std::chrono::seconds(1), std::chrono::seconds(30), [this] {
        sweep();
        report_overflow();
      }) {}

MemoryStore::~MemoryStore() = default;

StoreStats MemoryStore::stats() const {
  StoreStats stats = catalog_.stats();
  if (keeper_) stats.file = keeper_->stats();
  return stats;
}

AnyTally MemoryStore::tally(const MeterSpec& spec) {
  const TableName name{spec.policy, spec.identity, std::string(spec.aspect), spec.rule.index()};
  return std::visit(
      [&]<class KernelRule>(const KernelRule& rule) -> AnyTally {
        return Tally(rule, catalog_.table<RuleTable<KernelRule>>(name));
      },
      spec.rule);
}

std::shared_ptr<const Meter> MemoryStore::meter(MeterSpec spec) {
  AnyTally prepared = tally(spec);
  return std::make_shared<MemoryMeter>(std::move(spec), std::move(prepared));
}

std::shared_ptr<const ClaimSpace> MemoryStore::space(ClaimSpec spec) {
  auto claims = catalog_.table<ClaimTable>(
      {spec.account, "", std::string(TableName::claims), static_cast<std::size_t>(spec.kind)});
  return std::make_shared<MemorySpace>(std::move(spec), std::move(claims));
}

void MemoryStore::execute(Group& group) {
  transact(core_, group);
  if (group.action == Action::refund && has_watches_) wake_watchers(group);
}

bool MemoryStore::try_execute(Group& group) {
  execute(group);
  return true;
}

void MemoryStore::submit(Group& group, std::function<void()> done) {
  execute(group);
  done();
}

void MemoryStore::watch(const ClaimSpace& /*space*/, std::string_view key,
                        std::function<void()> wake) {
  std::unique_lock lock(watches_mutex_);
  watches_.erase(std::string(key));
  if (wake) watches_.emplace(key, wake);
  has_watches_ = !watches_.empty();
  lock.unlock();
  if (wake) wake();
}

void MemoryStore::wake_watchers(const Group& released) {
  for (const Claim& claim : released.claims) {
    std::unique_lock lock(watches_mutex_);
    const auto found = watches_.find(released.view(claim.key));
    if (!claim.fits || found == watches_.end()) continue;
    const std::function<void()> wake = found->second;
    lock.unlock();
    wake();
  }
}

Micros MemoryStore::mirror(const Meter& meter, std::string_view subject, const Reading& reading,
                           std::int64_t spent) {
  return std::visit(
      [&](const auto& tally) {
        return locked(tally, subject, [&](Fingerprint key, Micros now) {
          return tally.mirror(key, reading, spent, now);
        });
      },
      static_cast<const MemoryMeter&>(meter).tally);
}

void MemoryStore::report_overflow() {
  constexpr Micros pause = 60'000'000;
  const StoreStats current = stats();
  const Micros now = core_.time.now();
  if (!log_ || current.overflowed == reported_overflows_) return;
  if (reported_overflows_ > 0 && now < reported_at_ + pause) return;
  log_(LogLevel::warning,
       fmt::format(
           "the memory store has no room for new keys ({} held, max_keys {}), so {} requests "
           "shared overflow counters; raise store.max_keys",
           current.keys, current.max_keys, current.overflowed - reported_overflows_));
  reported_overflows_ = current.overflowed;
  reported_at_ = now;
}

}  // namespace sluice::detail
