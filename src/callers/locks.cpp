#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include <sluice/callers.hpp>

#include "callers/errand.hpp"
#include "store/key_list.hpp"
#include "store/lock_holder.hpp"

namespace sluice {
namespace {

using detail::Action;
using detail::Errand;

/// Keys under which there are locks, and nothing else that must not be forced.
struct LockRange {
  std::shared_ptr<const detail::ClaimSpace> space;
  std::string root;
  /// Whether `root` is a whole key.
  bool is_single = false;

  [[nodiscard]] bool contains(std::string_view key) const {
    return is_single ? key == root : key.starts_with(root);
  }
};

/// Sluice's own, whoever took them, and those that the policies share with other systems.
std::vector<LockRange> lock_ranges(const Errand& errand) {
  std::vector<LockRange> ranges{
      {errand.runtime().store->space({detail::ClaimKind::lock, "\nlocks"}), "lock:"}};
  for (const detail::Ruleset::Entry& entry : errand.rules().policies) {
    const detail::PlannedClaim& lock = entry.plan->lock;
    if (lock.space && lock.space->spec().foreign)
      ranges.push_back({lock.space, lock.root, !lock.key});
  }
  return ranges;
}

}  // namespace

std::optional<HeldLock> Errand::lock_at(const ClaimSpace& space, std::string_view key) const {
  const Claim claim = act_on(Action::inspect, space, key);
  if (claim.fits) return std::nullopt;
  const std::optional<LockHolder> holder = holder_of(claim.found);
  return sluice::HeldLock{
      .key = std::string(key),
      .holding = claim.found,
      .holder = std::string(holder ? holder->process : claim.found),
      .age = claim.age >= 0 ? std::optional(as_duration(claim.age)) : std::nullopt,
      .expires_in = as_duration(claim.time_left)};
}

std::optional<HeldLocks> Callers::locks() const {
  return Errand::run(engine_, [](const Errand& errand) {
    HeldLocks found;
    const std::vector<LockRange> ranges = lock_ranges(errand);
    std::map<std::string, const LockRange*> keys;
    for (const LockRange& range : ranges) {
      if (range.is_single) {
        keys.emplace(range.root, &range);
        continue;
      }
      const detail::Claim list = errand.act_on(Action::list, *range.space, range.root);
      found.complete &= list.fits;
      for (std::string& key : detail::listed_keys(list.found)) keys.emplace(std::move(key), &range);
    }
    for (const auto& [key, range] : keys) {
      if (auto lock = errand.lock_at(*range->space, key)) found.locks.push_back(std::move(*lock));
    }
    std::ranges::sort(found.locks, [](const HeldLock& a, const HeldLock& b) {
      return std::tie(b.age, a.key) < std::tie(a.age, b.key);
    });
    return found;
  });
}

std::optional<HeldLocks> Callers::force_unlock(std::string_view key,
                                               std::string_view holding) const {
  return Errand::run(engine_, [&](const Errand& errand) {
    for (const LockRange& range : lock_ranges(errand)) {
      const auto lock = range.contains(key) ? errand.lock_at(*range.space, key) : std::nullopt;
      if (!lock || lock->holding.empty() || (!holding.empty() && holding != lock->holding))
        continue;
      if (errand.act_on(Action::refund, *range.space, key, lock->holding).fits)
        return HeldLocks{{*lock}};
    }
    return HeldLocks{};
  });
}

}  // namespace sluice
