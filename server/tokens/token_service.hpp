#pragma once

#include <cstddef>
#include <memory>

#include <sluice/engine.hpp>
#include <sluice/rules.hpp>

#include "service/service.hpp"

namespace sluice::server {

struct TokenOptions {
  /// For leases and timeouts. The system's if unset.
  std::shared_ptr<const Clock> clock{};
  /// The most leases that are open or being decided. One policy may have half of what the others
  /// leave.
  std::size_t max_leases = 40'000;
  std::size_t max_grpc_connections = 1024;
};

/// The service for `Port::tokens`, under `rules`, which have a `token_service` and are loaded in
/// `engine`, which must outlive it. It serves `grpc_listen` itself, from now on, so it is needed
/// even without a `listen`. Throws `ListenError` or `ConfigError`.
[[nodiscard]] std::shared_ptr<Service> make_token_service(Engine& engine, const Rules& rules,
                                                          LogSink log,
                                                          const TokenOptions& options = {});

}  // namespace sluice::server
