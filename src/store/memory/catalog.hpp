#pragma once

#include <atomic>
#include <compare>
#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "store/memory/budget.hpp"
#include "store/memory/claim_table.hpp"
#include "store/memory/transaction.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// Part of the state file's format.
struct TableName {
  static constexpr std::string_view claims = "claims";

  [[nodiscard]] bool holds(ClaimKind wanted) const {
    return aspect == claims && kind == static_cast<std::size_t>(wanted);
  }

  auto operator<=>(const TableName&) const = default;

  std::string account;
  std::string identity;
  /// A meter's, or `claims`.
  std::string aspect;
  /// The index of its kernel in `Rule`, or its `ClaimKind`.
  std::size_t kind = 0;
};

/// A memory store's tables, and what they may hold between them. Thread-safe.
class Catalog {
 public:
  using Tables = std::map<TableName, std::shared_ptr<AnyTable>>;

  explicit Catalog(std::size_t max_keys) : budget_(max_keys) {}

  /// Before there is any table.
  void log_changes() { logs_changes_ = true; }

  /// Makes the table if there is none. `Typed` must suit the name.
  template <class Typed>
  std::shared_ptr<Typed> table(const TableName& name) {
    const std::lock_guard lock(mutex_);
    if (!tables_.contains(name)) {
      std::shared_ptr<Typed> made;
      if constexpr (std::same_as<Typed, ClaimTable>) {
        made = std::make_shared<Typed>(account(name.account), attached_bytes_);
      } else {
        made = std::make_shared<Typed>(account(name.account));
      }
      if (logs_changes_) made->changes.switch_on();
      tables_.emplace(name, std::move(made));
    }
    return std::static_pointer_cast<Typed>(tables_.at(name));
  }

  /// Those whose name and table `wanted` accepts.
  [[nodiscard]] Tables select(const auto& wanted) {
    const std::lock_guard lock(mutex_);
    Tables found;
    for (const auto& [name, table] : tables_) {
      if (wanted(name, *table)) found.emplace(name, table);
    }
    return found;
  }

  [[nodiscard]] StoreStats stats() const { return budget_.stats(); }
  /// The total that `Record`s count toward.
  [[nodiscard]] std::atomic<std::size_t>& attached_bytes() { return attached_bytes_; }
  /// Reclaims lapsed keys, and the tables of limits that are gone.
  void sweep(MemoryCore& core);

 private:
  std::shared_ptr<KeyBudget::Account> account(const std::string& name);

  alignas(64) KeyBudget budget_;
  std::atomic<std::size_t> attached_bytes_ = 0;
  bool logs_changes_ = false;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<KeyBudget::Account>> accounts_;
  /// A table outlives its limit until it is empty, so that a limit that returns finds its counts.
  Tables tables_;
};

}  // namespace sluice::detail
