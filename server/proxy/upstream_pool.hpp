#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/policy.hpp>

#include "net/endpoint.hpp"
#include "net/stream.hpp"
#include "proxy/upstream_addresses.hpp"

namespace sluice::server {

struct UpstreamConnection {
  /// Begins to connect. Throws `std::system_error`.
  UpstreamConnection(EventLoop& loop, const Endpoint& to, Task& task,
                     std::unique_ptr<TlsSession> tls);

  Stream stream;
  Endpoint endpoint;
  Duration idle_since{};
};

/// One loop's idle connections to one upstream. It watches them, and drops any that the upstream
/// closes or writes to.
class UpstreamPool final : private Task {
 public:
  /// Keeps a pool from being dropped.
  class Use {
   public:
    explicit Use(UpstreamPool& pool) : pool_(pool) { ++pool_.uses_; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { --pool_.uses_; }

   private:
    UpstreamPool& pool_;
  };

  UpstreamPool(WorkerContext& context, const Upstream& upstream);

  [[nodiscard]] UpstreamAddresses& addresses() { return addresses_; }
  [[nodiscard]] std::string_view authority() const { return authority_; }
  void report_failure(std::string_view cause);

  /// Begins a new connection. Throws `std::system_error`, or `ConfigError` for its `ca_file`.
  std::unique_ptr<UpstreamConnection> connect(const Endpoint& to, Task& task);
  /// The connection that was used last, or null. For a request that is not `repeatable`, only one
  /// so fresh that no server's idle timeout is about to close it.
  std::unique_ptr<UpstreamConnection> take(Task& task, bool repeatable);
  /// Takes a connection whose last request and reply are complete.
  void give_back(std::unique_ptr<UpstreamConnection> connection);
  void sweep();
  /// Whether no call and no lookup of its name refers to it.
  [[nodiscard]] bool is_unused() const { return uses_ == 0 && !addresses_.is_looking_up(); }

 private:
  void run() override;
  bool is_usable(UpstreamConnection& connection) const;

  WorkerContext& context_;
  std::string authority_;
  /// What its certificate must bear; empty without TLS.
  std::string server_name_;
  std::string ca_file_;
  UpstreamAddresses addresses_;
  /// Oldest first.
  std::vector<std::unique_ptr<UpstreamConnection>> idle_;
  std::size_t uses_ = 0;
};

}  // namespace sluice::server
