#pragma once

#include <string>

#include <sluice/store.hpp>

namespace sluice::server {

/// The fields that differ, such as "store.timeout, store.password", which a running store cannot
/// take up. Throws `ConfigError` if `wanted` has other counts, so that it is no longer one store.
[[nodiscard]] std::string changes_to_store(const StoreOptions& running, const StoreOptions& wanted);

}  // namespace sluice::server
