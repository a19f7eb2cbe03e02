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

RefusalCache::Memory RefusalCache::Slot::read() const {
  constexpr auto order = std::memory_order_acquire;
  const std::uint64_t version = version_.load(order);
  const Memory memory{key_.load(order),
                      read_at_.load(order),
                      until_.load(order),
                      {fits_.load(order), time_.load(order), amount_.load(order)}};
  return version % 2 == 0 && version == version_.load(order) ? memory : Memory{};
}

void RefusalCache::Slot::write(const Memory& memory, bool if_known) {
  constexpr auto order = std::memory_order_release;
  const std::lock_guard lock(writing_);
  if (if_known && key_ != memory.key) return;
  const std::uint64_t version = version_;
  version_.store(version + 1, order);
  key_.store(memory.key, order);
  read_at_.store(memory.read_at, order);
  until_.store(memory.until, order);
  fits_.store(memory.reading.fits, order);
  time_.store(memory.reading.time, order);
  amount_.store(memory.reading.amount, order);
  version_.store(version + 2, order);
}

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
    charge.reading = {.fits = true};
    if (charge.meter->spec().dry_run) continue;
    const Rule& rule = charge.meter->spec().rule;
    const Fingerprint key = key_of(group, charge);
    const Memory memory = slot_of(key).read();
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

void RefusalCache::learn(Group& group, Micros asked_at, Micros now) {
  const bool refused = group.status == GroupStatus::refused || group.action == Action::strike;
  if (!refused && now >= until_.load(std::memory_order_relaxed)) return;
  if (refused) until_.store(now + longest_memory, std::memory_order_relaxed);
  for (Charge& charge : group.charges) {
    if (charge.venue == Venue::lease) continue;
    const Fingerprint key = key_of(group, charge);
    const Micros hold = refused ? settle_hold(charge) : 0;
    slot_of(key).write({key, now, asked_at + hold, charge.reading}, !refused);
  }
}

}  // namespace sluice::detail
