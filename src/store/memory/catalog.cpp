#include "store/memory/catalog.hpp"

#include "store/memory/pass.hpp"

namespace sluice::detail {

std::shared_ptr<KeyBudget::Account> Catalog::account(const std::string& name) {
  std::weak_ptr<KeyBudget::Account>& known = accounts_[name];
  std::shared_ptr<KeyBudget::Account> account = known.lock();
  if (!account) known = account = std::make_shared<KeyBudget::Account>(budget_);
  return account;
}

void Catalog::sweep(MemoryCore& core) {
  std::unique_lock lock(mutex_);
  for (auto entry = tables_.begin(); entry != tables_.end();) {
    const TableName name = entry->first;
    const std::shared_ptr<AnyTable> table = entry->second;
    // A table that no limit uses is swept with the list locked, so that none can take it meanwhile.
    const bool unused = table.use_count() == 2;
    if (!unused) lock.unlock();
    bool holds_state = false;
    const auto step = [&](std::size_t stripe, Cursor& cursor, Micros now) {
      table->sweep(stripe, cursor, now);
      holds_state |= cursor.is_done() && table->holds_state(stripe);
    };
    pass_over_stripes(core, step, [] {});
    if (!unused) lock.lock();
    if (unused && !holds_state && !table->changes.is_raised()) tables_.erase(name);
    entry = tables_.upper_bound(name);
  }
  std::erase_if(accounts_, [](const auto& account) { return account.second.expired(); });
}

}  // namespace sluice::detail
