#include "store/redis/notices.hpp"

#include <utility>

#include "store/redis/keys.hpp"

namespace sluice::detail::redis {

Notices::Notices(EventLoop& loop, const Settings& settings, const Topology& topology)
    : topology_(topology),
      key_(key_root(settings.prefix) + std::string(notices_key)),
      next_(loop) {}

void Notices::listen(std::function<void(std::string_view)> hear) {
  hear_ = std::move(hear);
  ask_later();
}

void Notices::ask_later() {
  constexpr Micros time_to_act = 100'000;
  next_.start(as_duration(Store::notice_delay - time_to_act), [this] { ask(); });
}

void Notices::ask() {
  const std::shared_ptr<Link>& server = topology_.owner(slot_of(key_));
  if (!server || !server->is_up()) return ask_later();
  server->connection().send(command({"ZRANGEBYSCORE", key_, "(" + last_, "+inf", "WITHSCORES"}),
                            [this](const Reply* reply) {
                              for (std::size_t i = 0; reply && i + 1 < reply->size(); i += 2) {
                                hear_((*reply)[i].text());
                                last_ = (*reply)[i + 1].text();
                              }
                              ask_later();
                            });
}

}  // namespace sluice::detail::redis
