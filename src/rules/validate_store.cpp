#include <chrono>

#include "rules/field_check.hpp"
#include "rules/validate.hpp"
#include "store/redis/settings.hpp"

namespace sluice::detail {

void validate(const StoreOptions& store) {
  if (store.max_keys < 1) {
    throw ConfigError("store.max_keys", "0 leaves no room for any key; use at least 1");
  }
  require_between("store.save_every", store.save_every, std::chrono::milliseconds(10),
                  std::chrono::hours(1));
  if (store.stand_in && !store.redis.empty()) {
    throw ConfigError("store.stand_in", "takes the place of Redis; remove it, or store.redis");
  }
  if (!store.file.value_or("").empty() && (store.stand_in || !store.redis.empty())) {
    throw ConfigError("store.file",
                      "is for the memory store, and Redis keeps its own state; remove it");
  }
  if (!store.redis.empty()) {
    within("store", [&] { (void)redis::Settings(store); });
  } else if (store != StoreOptions{.max_keys = store.max_keys,
                                   .file = store.file,
                                   .save_every = store.save_every,
                                   .stand_in = store.stand_in}) {
    throw ConfigError(
        "store",
        "has settings for Redis but no address; add one, such as redis: redis://127.0.0.1:6379");
  }
}

}  // namespace sluice::detail
