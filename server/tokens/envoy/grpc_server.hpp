#pragma once

#include <memory>

#include <sluice/log.hpp>
#include <sluice/rules.hpp>

#include "tokens/envoy/grpc_method.hpp"
#include "tokens/token_service.hpp"

namespace sluice::server::tokens {

/// Serves one gRPC method on `token_service.grpc_listen`, on a thread of its own. Thread-safe.
class GrpcServer {
 public:
  /// Throws `ListenError` or `ConfigError`.
  GrpcServer(GrpcMethod method, const Rules& rules, LogSink log, const TokenOptions& options);
  /// Waits for a drain that has begun, and otherwise stops at once.
  ~GrpcServer();

  /// Takes the timeouts, and for new connections the certificate.
  void reload(const Rules& rules);
  /// Stops listening, sends GOAWAY, and gives calls in flight a short while.
  void drain();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sluice::server::tokens
