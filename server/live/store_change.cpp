#include "live/store_change.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "store/redis/settings.hpp"

namespace sluice::server {
namespace {

/// Its login may differ, and all but one of its hosts.
bool is_same_redis(const StoreOptions& a, const StoreOptions& b) {
  if (a.redis == b.redis) return true;
  if (a.redis.empty() || b.redis.empty()) return false;
  const detail::redis::Settings first({.redis = a.redis, .sentinel = a.sentinel});
  const detail::redis::Settings second({.redis = b.redis, .sentinel = b.sentinel});
  return first.database == second.database &&
         std::ranges::find_first_of(first.seeds, second.seeds) != first.seeds.end();
}

}  // namespace

std::string changes_to_store(const StoreOptions& running, const StoreOptions& wanted) {
  const auto differs = [&](auto field) { return running.*field != wanted.*field; };
  const char* const moved = !is_same_redis(running, wanted)    ? "store.redis"
                            : differs(&StoreOptions::sentinel) ? "store.sentinel"
                            : differs(&StoreOptions::prefix)   ? "store.prefix"
                            : running.file.value_or("") != wanted.file.value_or("") ? "store.file"
                                                                                    : nullptr;
  if (moved != nullptr)
    throw ConfigError(moved, "names another store than the one in use; restart to change it");

  std::vector<std::string_view> changed;
  const auto compare = [&](std::string_view name, auto field) {
    if (differs(field)) changed.push_back(name);
  };
  compare("store.redis", &StoreOptions::redis);
  compare("store.timeout", &StoreOptions::timeout);
  compare("store.password", &StoreOptions::password);
  compare("store.sentinel_user", &StoreOptions::sentinel_user);
  compare("store.sentinel_password", &StoreOptions::sentinel_password);
  compare("store.ca_file", &StoreOptions::ca_file);
  compare("store.cert_file", &StoreOptions::cert_file);
  compare("store.key_file", &StoreOptions::key_file);
  compare("store.max_keys", &StoreOptions::max_keys);
  compare("store.save_every", &StoreOptions::save_every);
  return fmt::format("{}", fmt::join(changed, ", "));
}

}  // namespace sluice::server
