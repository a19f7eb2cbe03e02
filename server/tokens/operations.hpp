#pragma once

#include <memory>
#include <string_view>

#include <sluice/engine.hpp>

#include "service/service.hpp"
#include "tokens/catalogue.hpp"
#include "tokens/leases.hpp"
#include "tokens/relay.hpp"

namespace sluice::server::tokens {

/// One call, and what it may act on. All is borrowed until its operation returns.
struct Asked {
  std::string_view path;
  std::string_view body;
  Service::Respond& respond;
  Engine& engine;
  const Catalogue& catalogue;
  const std::shared_ptr<Leases>& leases;
  /// Null without Redis.
  const std::shared_ptr<Relay>& relay;
};

/// Throws `BadCall` before it has done anything, or else responds, perhaps later.
using Operation = void (*)(const Asked&);

/// That of a path in openapi.yaml, or null.
[[nodiscard]] Operation operation_at(std::string_view path);

}  // namespace sluice::server::tokens
