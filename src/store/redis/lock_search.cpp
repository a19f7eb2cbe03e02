#include "store/redis/lock_search.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "store/key_list.hpp"
#include "store/redis/keys.hpp"

namespace sluice::detail::redis {
namespace {

constexpr std::chrono::seconds longest_search{5};

class LockSearch : public std::enable_shared_from_this<LockSearch> {
 public:
  LockSearch(EventLoop& loop, const Topology& topology, Group& group, std::function<void()> done)
      : topology_(topology), group_(group), done_(std::move(done)), pause_(loop) {
    const Claim& claim = group.claims.front();
    KeyText start;
    static_cast<const RedisSpace&>(*claim.space).append_key(start, group.view(claim.key));
    root_size_ = start.size() - claim.key.size;
    for (const char c : start) pattern_ += {'\\', c};
    pattern_ += '*';
  }

  void start() {
    servers_ = topology_.owners();
    const bool is_early = topology_.searching() ||
                          std::ranges::count(servers_, Link::State::connecting, &Link::state);
    if (is_early)
      return pause_.start(std::chrono::milliseconds(10),
                          [self = shared_from_this()] { self->start(); });
    servers_.empty() ? finish(GroupStatus::not_sent) : scan("0");
  }

 private:
  void scan(std::string_view cursor) {
    Link& server = *servers_.back();
    if (!server.is_up()) return finish(GroupStatus::not_sent);
    server.connection().send(
        command({"SCAN", cursor, "MATCH", pattern_, "COUNT", "1000", "TYPE", "hash"}),
        [self = shared_from_this()](const Reply* reply) {
          reply != nullptr && reply->size() == 2 ? self->take(*reply)
                                                 : self->finish(GroupStatus::not_sent);
        });
  }

  void take(const Reply& reply) {
    const Reply keys = reply[1];
    std::size_t taken = 0;
    for (; taken < keys.size() && keys_.size() < max_listed; ++taken)
      keys_.emplace(keys[taken].text().substr(root_size_));
    if (taken < keys.size()) return finish(GroupStatus::applied);
    const std::string_view cursor = reply[0].text();
    if (cursor == "0") servers_.pop_back();
    const bool goes_on = !servers_.empty() && std::chrono::steady_clock::now() < deadline_;
    goes_on ? scan(cursor) : finish(GroupStatus::applied);
  }

  void finish(GroupStatus status) {
    group_.status = status;
    Claim& claim = group_.claims.front();
    claim.fits = servers_.empty();
    for (const std::string& key : keys_) append_listed(claim.found, key);
    std::exchange(done_, nullptr)();
  }

  const Topology& topology_;
  Group& group_;
  std::function<void()> done_;
  Timer pause_;
  std::size_t root_size_ = 0;
  std::string pattern_;
  std::chrono::steady_clock::time_point deadline_ =
      std::chrono::steady_clock::now() + longest_search;
  /// Those not yet scanned to their end.
  std::vector<std::shared_ptr<Link>> servers_;
  /// A scan may give a key twice.
  std::set<std::string> keys_;
};

}  // namespace

void search_locks(EventLoop& loop, const Topology& topology, Group& group,
                  std::function<void()> done) {
  std::make_shared<LockSearch>(loop, topology, group, std::move(done))->start();
}

}  // namespace sluice::detail::redis
