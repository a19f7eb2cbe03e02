#include "guard/waiting_room.hpp"

#include <utility>

#include "guard/runtime.hpp"

namespace sluice::detail {

WaitingRoom::Place WaitingRoom::join(const Wanted& wanted, std::shared_ptr<Waiter> waiter) {
  const std::lock_guard lock(mutex_);
  auto& line = lines_[wanted.key];
  is_empty_ = false;
  if (line.empty() && wanted.space == nullptr) wake(wanted.key);
  if (line.empty() && wanted.space != nullptr) {
    runtime_.store->watch(*wanted.space, wanted.key,
                          [weak = runtime_.weak_from_this(), key = wanted.key] {
                            if (const auto runtime = weak.lock()) runtime->room.wake(key);
                          });
  }
  return line.insert(line.end(), std::move(waiter));
}

void WaitingRoom::leave(const Wanted& wanted, Place place) {
  const std::lock_guard lock(mutex_);
  const auto line = lines_.find(wanted.key);
  const bool was_first = place == line->second.begin();
  line->second.erase(place);
  if (!line->second.empty()) return was_first ? wake(wanted.key) : void();
  lines_.erase(line);
  is_empty_ = lines_.empty();
  if (wanted.space != nullptr) runtime_.store->watch(*wanted.space, wanted.key, nullptr);
}

void WaitingRoom::wake(const std::string& key) {
  // On the scheduler, so that no releaser runs another caller's work.
  runtime_.scheduler.at(0, [weak = runtime_.weak_from_this(), key] {
    if (const auto runtime = weak.lock()) runtime->room.nudge_first(key);
  });
}

void WaitingRoom::nudge_first(const std::string& key) {
  std::unique_lock lock(mutex_);
  const auto line = lines_.find(key);
  if (line == lines_.end()) return;
  const std::shared_ptr<Waiter> first = line->second.front();
  lock.unlock();
  first->nudge();
}

}  // namespace sluice::detail
