#include "store/memory/memory_store.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace sluice::detail {
namespace {

struct MemoryMeter final : Meter {
  MemoryMeter(MeterSpec spec, AnyCounts prepared)
      : Meter(std::move(spec)), counts(std::move(prepared)) {}

  AnyCounts counts;
};

template <class Visit>
auto with_counts(const Meter& meter, Visit visit) {
  return std::visit(visit, static_cast<const MemoryMeter&>(meter).counts);
}

/// Holds the stripes of several keys. They are taken in order, so that groups cannot deadlock.
class StripesLock {
 public:
  StripesLock(std::span<Stripe> stripes, std::span<const Fingerprint> keys) {
    for (const Fingerprint key : keys) {
      Stripe* stripe = &stripes[stripe_of(key)];
      const auto place = std::ranges::find_if(held_, [&](Stripe* held) { return held >= stripe; });
      if (place == held_.end() || *place != stripe) held_.insert(place, stripe);
    }
    for (Stripe* stripe : held_) stripe->lock();
  }
  StripesLock(const StripesLock&) = delete;
  StripesLock& operator=(const StripesLock&) = delete;
  ~StripesLock() {
    for (Stripe* stripe : held_) stripe->unlock();
  }

  Micros advance(Micros now) {
    for (Stripe* stripe : held_) now = stripe->advance(now);
    for (Stripe* stripe : held_) stripe->advance(now);
    return now;
  }

 private:
  boost::container::small_vector<Stripe*, 8> held_;
};

}  // namespace

MemoryStore::MemoryStore(std::size_t max_keys, std::shared_ptr<const Clock> clock, LogSink log)
    : time_(std::move(clock)),
      budget_(max_keys),
      log_(std::move(log)),
      sweeping_(std::chrono::seconds(1), [this] {
        sweep();
        report_overflow();
      }) {}

AnyCounts MemoryStore::counts(const MeterSpec& spec) {
  const std::lock_guard lock(tables_mutex_);
  std::shared_ptr<KeyBudget::Account> account = accounts_[spec.policy].lock();
  if (!account) accounts_[spec.policy] = account = std::make_shared<KeyBudget::Account>(budget_);
  const TableName name{spec.policy, spec.identity, spec.rule.index()};
  return std::visit(
      [&]<class KernelRule>(const KernelRule& rule) -> AnyCounts {
        using Typed = RuleTable<KernelRule>;
        if (!tables_.contains(name)) tables_.emplace(name, std::make_shared<Typed>(account));
        return Counts(rule, std::static_pointer_cast<Typed>(tables_.at(name)));
      },
      spec.rule);
}

std::shared_ptr<const Meter> MemoryStore::meter(MeterSpec spec) {
  AnyCounts prepared = counts(spec);
  return std::make_shared<MemoryMeter>(std::move(spec), std::move(prepared));
}

void MemoryStore::execute(Group& group) {
  auto& charges = group.charges;
  boost::container::small_vector<Fingerprint, 8> keys;
  for (std::size_t i = 0; i < charges.size(); ++i) {
    const bool repeated = i > 0 && charges[i].subject == charges[i - 1].subject;
    const Fingerprint key = repeated ? keys.back() : fingerprint_(group.view(charges[i].subject));
    with_counts(*charges[i].meter, [&](const auto& counts) { counts.prefetch(key); });
    keys.push_back(key);
  }
  Micros now = time_.now();
  StripesLock lock(stripes_, {keys.data(), keys.size()});
  now = lock.advance(now);

  const auto each = [&](auto step) {
    for (std::size_t i = 0; i < charges.size(); ++i) {
      with_counts(*charges[i].meter,
                  [&](const auto& counts) { step(counts, charges[i], keys[i]); });
    }
  };
  group.status = GroupStatus::applied;
  if (group.action == Action::refund) {
    return each([&](const auto& counts, const Charge& charge, Fingerprint key) {
      counts.give_back(key, charge.cost, charge.receipt, now);
    });
  }
  each([&](const auto& counts, Charge& charge, Fingerprint key) {
    charge.reading = counts.look_at(key, charge.cost, now);
    if (!charge.reading.fits) group.status = GroupStatus::refused;
  });
  if (group.status == GroupStatus::refused || group.action == Action::look) return;
  each([&](const auto& counts, Charge& charge, Fingerprint key) {
    charge.reading = counts.charge(key, charge.cost, now);
    charge.receipt = receipt(counts.rule(), charge.reading, now);
  });
}

void MemoryStore::mirror(const Meter& meter, std::string_view subject, const Reading& reading,
                         std::int64_t spent) {
  with_counts(meter, [&](const auto& counts) {
    locked(counts, subject,
           [&](Fingerprint key, Micros now) { counts.mirror(key, reading, spent, now); });
  });
}

bool MemoryStore::try_execute(Group& group) {
  execute(group);
  return true;
}

void MemoryStore::submit(Group& group, std::function<void()> done) {
  execute(group);
  done();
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
    const Micros now = time_.now();
    for (std::size_t index = 0; index < stripe_count; ++index) {
      const std::lock_guard stripe_lock(stripes_[index]);
      holds_state |= table->sweep(index, stripes_[index].advance(now));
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
  const Micros now = time_.now();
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
