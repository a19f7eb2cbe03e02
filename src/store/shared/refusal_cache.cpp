#include "store/shared/refusal_cache.hpp"

#include <algorithm>
#include <mutex>

namespace sluice::detail {
namespace {

/// How long a reading holds. With leases it lengthens the wait to match.
Micros settle_hold(Charge& charge) {
  const MeterSpec& spec = charge.meter->spec();
  if (charge.reading.fits) return RefusalCache::longest_memory;
  const Micros needed = wait(spec.rule, charge.reading, charge.cost);
  if (spec.sync == 0)
    return charge.provisional || spec.refundable ? 0
                                                 : std::min(needed, RefusalCache::longest_memory);
  // Other nodes may give permits back, so look again soon; but not at each permit of a fast limit.
  const Micros window = to_micros(quota(spec.rule, charge.reading).window);
  const Micros hold = std::min({spec.sync / 4, window / 4, RefusalCache::longest_memory});
  charge.reading.time += std::max<Micros>(hold - needed, 0);
  return hold;
}

}  // namespace

Fingerprint RefusalCache::key_of(const Group& group, const Charge& charge) const {
  // A reload makes new meters, and so finds nothing of the old ones.
  const std::uint64_t terms =
      charge.meter->serial() + (static_cast<std::uint64_t>(charge.cost) << 32);
  return fingerprint_(group.view(charge.subject)) ^ terms * 0x9e37'79b9'7f4a'7c15;
}

bool RefusalCache::refuse(Group& group, Micros now) {
  if (now >= until_.load(std::memory_order_relaxed)) return false;
  Micros known_wait = 0;
  Micros unknown_wait = 0;
  for (Charge& charge : group.charges) {
    if (charge.venue == Venue::lease) continue;
    const Rule& rule = charge.meter->spec().rule;
    const Fingerprint key = key_of(group, charge);
    Slot& slot = slot_of(key);
    std::unique_lock lock(slot.lock);
    const Memory memory = slot.memory;
    lock.unlock();
    charge.reading = {.fits = true};
    if (charge.meter->spec().dry_run) continue;
    if (memory.key != key || now >= memory.until) {
      unknown_wait = std::max(unknown_wait, longest_wait(rule, charge.cost));
    } else if (!memory.reading.fits) {
      charge.reading = memory.reading;
      charge.reading.time -= std::max<Micros>(now - memory.read_at, 0);
      known_wait = std::max(known_wait, wait(rule, charge.reading, charge.cost));
    }
  }
  if (known_wait == 0 || known_wait < unknown_wait) return false;
  for (Claim& claim : group.claims) claim.fits = true;
  group.status = GroupStatus::refused;
  return true;
}

void RefusalCache::learn(Group& group, Micros now) {
  const bool refused = group.status == GroupStatus::refused || group.action == Action::strike;
  if (!refused && now >= until_.load(std::memory_order_relaxed)) return;
  if (refused) until_.store(now + longest_memory, std::memory_order_relaxed);
  for (Charge& charge : group.charges) {
    if (charge.venue == Venue::lease) continue;
    const Fingerprint key = key_of(group, charge);
    const Micros hold = refused ? settle_hold(charge) : 0;
    Slot& slot = slot_of(key);
    const std::lock_guard lock(slot.lock);
    if (refused || slot.memory.key == key) slot.memory = {key, now, now + hold, charge.reading};
  }
}

}  // namespace sluice::detail
