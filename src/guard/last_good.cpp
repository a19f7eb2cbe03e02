#include "guard/last_good.hpp"

#include <utility>

namespace sluice::detail {
namespace {

std::size_t size_of(const LastGood::Reply& reply) {
  return reply.stored.capacity() + reply.varies_by.capacity();
}

}  // namespace

void LastGood::keep(const Digest& key, Reply reply) {
  auto kept = std::make_shared<const Reply>(std::move(reply));
  const Micros now = kept->kept_at;
  const std::lock_guard lock(mutex_);
  erase(key);
  bytes_ += size_of(*kept);
  places_[key] = entries_.insert(entries_.end(), {key, std::move(kept)});
  while (!entries_.empty() && (entries_.size() > max_entries || bytes_ > max_bytes ||
                               now - entries_.front().reply->kept_at >= lifetime_))
    erase(entries_.front().key);
}

void LastGood::forget(const Digest& key) {
  const std::lock_guard lock(mutex_);
  erase(key);
}

std::shared_ptr<const LastGood::Reply> LastGood::find(const Digest& key, Micros now) {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(key);
  if (found == places_.end() || now - found->second->reply->kept_at >= lifetime_) return nullptr;
  return found->second->reply;
}

void LastGood::erase(Digest key) {
  const auto found = places_.find(key);
  if (found == places_.end()) return;
  bytes_ -= size_of(*found->second->reply);
  entries_.erase(found->second);
  places_.erase(found);
}

}  // namespace sluice::detail
