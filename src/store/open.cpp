#include "store/open.hpp"

#include "store/memory/memory_store.hpp"
#include "store/redis/redis_store.hpp"
#include "store/shared/shared_store.hpp"

namespace sluice::detail {

std::shared_ptr<Store> open_store(const EngineOptions& options) {
  const LogSink& log = options.log;
  auto memory = std::make_shared<MemoryStore>(options.store.max_keys, options.clock, log);
  if (options.store.redis.empty()) return memory;
  // Redis runs on real time, whatever the engine's clock says.
  return std::make_shared<SharedStore>(std::make_shared<redis::RedisStore>(options.store, log),
                                       std::move(memory), nullptr);
}

}  // namespace sluice::detail
