#include "store/memory/memory_store.hpp"

#include <chrono>
#include <utility>
#include <variant>

namespace sluice::detail {

MemoryStore::MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log)
    : core_(std::move(clock)),
      budget_(max_keys),
      log_(std::move(log)),
      sweeping_(std::chrono::seconds(1), std::chrono::seconds(30), [this] {
        sweep();
        report_overflow();
      }) {}

template <class Typed>
std::shared_ptr<Typed> MemoryStore::table(const TableName& name, auto&... arguments) {
  if (!tables_.contains(name)) {
    std::weak_ptr<KeyBudget::Account>& known = accounts_[std::get<0>(name)];
    std::shared_ptr<KeyBudget::Account> account = known.lock();
    if (!account) known = account = std::make_shared<KeyBudget::Account>(budget_);
    tables_.emplace(name, std::make_shared<Typed>(std::move(account), arguments...));
  }
  return std::static_pointer_cast<Typed>(tables_.at(name));
}

AnyTally MemoryStore::tally(const MeterSpec& spec) {
  const std::lock_guard lock(tables_mutex_);
  const TableName name{spec.policy, spec.identity, spec.aspect, spec.rule.index()};
  return std::visit(
      [&]<class KernelRule>(const KernelRule& rule) -> AnyTally {
        return Tally(rule, table<RuleTable<KernelRule>>(name));
      },
      spec.rule);
}

std::shared_ptr<const Meter> MemoryStore::meter(MeterSpec spec) {
  AnyTally prepared = tally(spec);
  return std::make_shared<MemoryMeter>(std::move(spec), std::move(prepared));
}

std::shared_ptr<const ClaimSpace> MemoryStore::space(ClaimSpec spec) {
  const std::lock_guard lock(tables_mutex_);
  auto claims = table<ClaimTable>({spec.account, "", "claims", static_cast<std::size_t>(spec.kind)},
                                  attached_bytes_);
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

std::vector<HeldLock> MemoryStore::held_locks(std::size_t most) {
  std::vector<HeldLock> locks;
  const std::lock_guard lock(tables_mutex_);
  for (const auto& [name, table] : tables_) {
    const auto& [account, identity, aspect, kind] = name;
    if (aspect != "claims" || kind != static_cast<std::size_t>(ClaimKind::lock)) continue;
    for (std::size_t index = 0; index < stripe_count && locks.size() < most; ++index) {
      const Micros now = core_.time.now();
      const std::lock_guard stripe_lock(core_.stripes[index]);
      static_cast<ClaimTable&>(*table).list_locks(index, core_.stripes[index].advance(now), most,
                                                  locks);
    }
  }
  return locks;
}

void MemoryStore::sweep() {
  std::unique_lock lock(tables_mutex_);
  for (auto entry = tables_.begin(); entry != tables_.end();) {
    const TableName name = entry->first;
    const std::shared_ptr<Sweepable> table = entry->second;
    // A table that no limit uses is swept with the list locked, so that none can take it meanwhile.
    const bool unused = table.use_count() == 2;
    if (!unused) lock.unlock();
    bool holds_state = false;
    const Micros now = core_.time.now();
    for (std::size_t index = 0; index < stripe_count; ++index) {
      const std::lock_guard stripe_lock(core_.stripes[index]);
      holds_state |= table->sweep(index, core_.stripes[index].advance(now));
    }
    if (!unused) lock.lock();
    if (unused && !holds_state) tables_.erase(name);
    entry = tables_.upper_bound(name);
  }
  std::erase_if(accounts_, [](const auto& account) { return account.second.expired(); });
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
