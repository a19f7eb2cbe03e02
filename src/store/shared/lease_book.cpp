#include "store/shared/lease_book.hpp"

#include <algorithm>

namespace sluice::detail {

LeaseBook::Lease* LeaseBook::find(std::string_view subject) {
  const auto found = leases_.find(subject);
  return found == leases_.end() ? nullptr : &found->second;
}

void LeaseBook::note(Lease& lease, const Reading& reading) const {
  lease.reading = reading;
  lease.remaining = quota(rule_, reading).remaining;
}

std::int64_t LeaseBook::take(const Group& group, Charge& charge, Micros now) {
  const std::lock_guard lock(mutex_);
  Lease* lease = find(group.view(charge.subject));
  if (lease == nullptr) {
    if (leases_.size() >= max_keys) return 0;
    lease = &leases_[std::string(group.view(charge.subject))];
    lease->shard = group.view(charge.shard);
    lease->period_start = now;
  }
  if (now >= lease->period_start + sync_) {
    lease->last_demand = now < lease->period_start + 2 * sync_ ? lease->demand : 0;
    lease->demand = 0;
    lease->period_start = now;
  }
  lease->demand += charge.cost;

  std::int64_t held = 0;
  for (Block& block : lease->blocks) {
    if (block.ends_at <= now) continue;
    if (charge.venue != Venue::lease && block.left >= charge.cost) {
      block.left -= charge.cost;
      charge.venue = Venue::lease;
      charge.receipt = block.receipt;
    }
    held += block.left;
  }
  if (charge.venue == Venue::lease) {
    charge.reading = without(rule_, lease->reading, held);
    charge.reading.fits = true;
  }
  const std::int64_t block = std::min(
      {std::max(lease->demand, lease->last_demand) / 2, lease->remaining / 2, largest_block_});
  if (lease->asking || block < 2 * charge.cost || held * 2 >= block) return 0;
  lease->asking = true;
  return block;
}

void LeaseBook::put_back(const Group& group, const Charge& charge) {
  const std::lock_guard lock(mutex_);
  Lease* lease = find(group.view(charge.subject));
  if (lease == nullptr) return;
  lease->demand = std::max<std::int64_t>(lease->demand - charge.cost, 0);
  // If its block has just ended, the permit is lost until it lapses, which errs toward refusal.
  const auto block = std::ranges::find(lease->blocks, charge.receipt, &Block::receipt);
  if (block != lease->blocks.end()) block->left += charge.cost;
}

void LeaseBook::observe(const Group& group, const Charge& charge) {
  const std::lock_guard lock(mutex_);
  if (Lease* lease = find(group.view(charge.subject))) note(*lease, charge.reading);
}

void LeaseBook::receive(const Group& group, Micros asked_at) {
  const Charge& charge = group.charges.front();
  const std::lock_guard lock(mutex_);
  Lease& lease = *find(group.view(charge.subject));
  lease.asking = false;
  if (is_failure(group.status)) {
    lease.remaining = 0;
    return;
  }
  note(lease, charge.reading);
  if (group.status == GroupStatus::refused) return;
  // Permits of a fixed window end with it, so that no window admits more than its count.
  const auto* window = std::get_if<WindowRule>(&rule_);
  const bool is_fixed = window != nullptr && window->width == WindowRule::fixed;
  // Spent blocks go, but for the last, to which a permit may yet be put back.
  if (lease.blocks.size() > 1 && lease.blocks.front().left == 0)
    lease.blocks.erase(lease.blocks.begin());
  lease.blocks.push_back({charge.cost,
                          asked_at + (is_fixed ? std::min(sync_, charge.reading.time) : sync_),
                          charge.receipt});
}

void LeaseBook::revoke(std::string_view subject) {
  const std::lock_guard lock(mutex_);
  if (Lease* lease = find(subject)) lease->blocks.clear();
}

std::vector<LeaseBook::Order> LeaseBook::expire(Micros now) {
  std::vector<Order> refunds;
  const std::lock_guard lock(mutex_);
  erase_if(leases_, [&](auto& entry) {
    Lease& lease = entry.second;
    const auto has_ended = [&](const Block& block) { return block.ends_at <= now; };
    for (const Block& block : lease.blocks) {
      if (has_ended(block) && block.left > 0)
        refunds.push_back({entry.first, lease.shard, block.left, block.receipt});
    }
    std::erase_if(lease.blocks, has_ended);
    return lease.blocks.empty() && !lease.asking && now - lease.period_start >= 2 * sync_;
  });
  return refunds;
}

}  // namespace sluice::detail
