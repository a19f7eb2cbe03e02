#include "store/open.hpp"

#include "store/file/keeper.hpp"
#include "store/memory/memory_store.hpp"
#include "store/redis/redis_store.hpp"
#include "store/shared/shared_store.hpp"
#include "store/stand_in.hpp"
#include "thread/host.hpp"

namespace sluice::detail {
namespace {

StateKeeper* keeper_of(Store& store) {
  auto* memory = dynamic_cast<MemoryStore*>(&store);
  return memory != nullptr ? memory->keeper() : nullptr;
}

}  // namespace

std::shared_ptr<Store> open_store(const EngineOptions& options) {
  const StoreOptions& store = options.store;
  const auto memory = [&] {
    return std::make_shared<MemoryStore>(store, options.clock, options.log);
  };
  std::shared_ptr<Store> played = Host::current ? Host::current->remote_store() : nullptr;
  if (store.stand_in) played = std::make_shared<StandIn>(store.stand_in, memory());
  if (played) return std::make_shared<SharedStore>(std::move(played), memory(), options.clock);
  if (store.redis.empty()) return memory();
  // Redis runs on real time, whatever the engine's clock says.
  return std::make_shared<SharedStore>(std::make_shared<redis::RedisStore>(store, options.log),
                                       memory(), nullptr);
}

void save_state(Store& store) {
  if (StateKeeper* keeper = keeper_of(store)) keeper->save();
}

NonceWatch* nonce_watch_of(Store& store) {
  StateKeeper* keeper = keeper_of(store);
  return keeper != nullptr ? &keeper->nonces() : nullptr;
}

}  // namespace sluice::detail
