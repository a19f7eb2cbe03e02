#pragma once

#include <memory>

#include <sluice/engine.hpp>

#include "store/store.hpp"

namespace sluice::detail {

/// The store that valid options ask for. They must have a `log`.
[[nodiscard]] std::shared_ptr<Store> open_store(const EngineOptions& options);

}  // namespace sluice::detail
