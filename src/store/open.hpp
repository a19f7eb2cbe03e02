#pragma once

#include <memory>

#include <sluice/engine.hpp>

#include "store/store.hpp"

namespace sluice::detail {

class NonceWatch;

/// The store that valid options ask for. They must have a `log`.
[[nodiscard]] std::shared_ptr<Store> open_store(const EngineOptions& options);

/// Brings the store's state file up to date, if it has one.
void save_state(Store& store);
/// Null unless the store has a state file. It lives as long as the store.
[[nodiscard]] NonceWatch* nonce_watch_of(Store& store);

}  // namespace sluice::detail
