#include "key/session_cache.hpp"

#include <algorithm>
#include <utility>

namespace sluice::detail {

SessionCache::SessionCache(Duration lifetime)
    : known_{.lifetime = lifetime, .capacity = 100'000},
      // Short, since a session id may outlive a login.
      unknown_{.lifetime = std::min<Duration>(lifetime, std::chrono::seconds(10)),
               .capacity = 20'000} {}

const SessionCache::User* SessionCache::find(const Digest& session, Duration now) {
  for (Queue* queue : {&known_, &unknown_}) {
    while (!queue->entries.empty() && now - queue->entries.front().added >= queue->lifetime) {
      drop_oldest(*queue);
    }
  }
  const auto found = users_.find(session);
  return found == users_.end() ? nullptr : &found->second;
}

void SessionCache::add(const Digest& session, User user, const std::string& client, Duration now) {
  Queue& queue = user ? known_ : unknown_;
  if (queue.entries.size() == queue.capacity) drop_oldest(queue);
  queue.entries.push_back({session, now, user ? std::string() : client});
  if (!user) ++unknown_by_client_[client];
  users_.emplace(session, std::move(user));
}

std::size_t SessionCache::unknown_from(const std::string& client) const {
  const auto found = unknown_by_client_.find(client);
  return found == unknown_by_client_.end() ? 0 : found->second;
}

void SessionCache::drop_oldest(Queue& queue) {
  const Entry& oldest = queue.entries.front();
  if (&queue == &unknown_ && --unknown_by_client_[oldest.client] == 0) {
    unknown_by_client_.erase(oldest.client);
  }
  users_.erase(oldest.session);
  queue.entries.pop_front();
}

}  // namespace sluice::detail
