#include "store/open.hpp"

#include <cstdio>

#include "store/memory/memory_store.hpp"
#include "store/redis/redis_store.hpp"
#include "store/shared/shared_store.hpp"

namespace sluice::detail {
namespace {

void log_to_standard_error(LogLevel level, std::string_view line) {
  const std::string text =
      fmt::format("sluice: {}{}\n", level == LogLevel::warning ? "warning: " : "", line);
  std::fputs(text.c_str(), stderr);
}

}  // namespace

std::shared_ptr<Store> open_store(const EngineOptions& options) {
  const LogSink log = options.log ? options.log : log_to_standard_error;
  auto memory = std::make_shared<MemoryStore>(options.store.max_keys, options.clock, log);
  if (options.store.redis.empty()) return memory;
  // Redis runs on real time, whatever the engine's clock says.
  return std::make_shared<SharedStore>(std::make_shared<redis::RedisStore>(options.store, log),
                                       std::move(memory), nullptr);
}

}  // namespace sluice::detail
