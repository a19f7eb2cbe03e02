#include "store/redis/redis_store.hpp"

#include <chrono>
#include <utility>

#include "key/random_id.hpp"
#include "store/redis/worker.hpp"
#include "thread/background.hpp"

namespace sluice::detail::redis {

RedisStore::RedisStore(const StoreOptions& options, LogSink log, std::shared_ptr<const Clock> clock)
    : grace_(clock ? std::chrono::hours(1) : Duration::zero()),
      node_(random_id().substr(1)),
      worker_(std::make_shared<Worker>(options, std::move(log), std::move(clock))),
      thread_(start_background_thread("sluice-redis", [worker = worker_] { worker->run(); })) {}

RedisStore::~RedisStore() {
  worker_->close();
  thread_.get_id() == std::this_thread::get_id() ? thread_.detach() : thread_.join();
}

std::shared_ptr<const Meter> RedisStore::meter(MeterSpec spec) {
  return std::make_shared<RedisMeter>(std::move(spec), worker_->settings().prefix, grace_);
}

std::shared_ptr<const ClaimSpace> RedisStore::space(ClaimSpec spec) {
  return std::make_shared<RedisSpace>(std::move(spec), worker_->settings().prefix, node_);
}

bool RedisStore::try_execute(Group& group) {
  group.status = GroupStatus::not_sent;
  return worker_->is_down();
}

void RedisStore::flush() { worker_->flush(); }

void RedisStore::watch(const ClaimSpace& space, std::string_view key, std::function<void()> wake) {
  KeyText text;
  const std::uint16_t slot = static_cast<const RedisSpace&>(space).append_key(text, key);
  worker_->watch(channel_of({text.data(), text.size()}), slot, std::move(wake));
}

/// Each takes one of endless places, under its own text, for long enough to outlast a partition.
void RedisStore::announce(const std::vector<std::string>& notices,
                          const std::function<void(bool)>& done) {
  const auto places = space({.kind = ClaimKind::slot, .holders = std::int64_t{1} << 40});
  const auto group = std::make_shared<Group>();
  for (const std::string& notice : notices) {
    group->claims.push_back({.space = places.get(),
                             .key = group->keep(notices_key),
                             .lifetime = to_micros(std::chrono::minutes(10)),
                             .record = group->keep(notice),
                             .is_forced = true});
  }
  settle(*group, [places, group, done] { done(group->status == GroupStatus::applied); });
}

void RedisStore::listen(const std::function<void(std::string_view)>& hear) {
  worker_->listen(hear);
}

StoreStats RedisStore::stats() const { return {.healthy = worker_->is_healthy()}; }

void RedisStore::submit(Group& group, std::function<void()> done) {
  if (group.action == Action::list) return worker_->list(group, std::move(done));
  if (worker_->accept(group, done)) return;
  group.status = GroupStatus::overloaded;
  done();
}

}  // namespace sluice::detail::redis
