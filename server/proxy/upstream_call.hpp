#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <sluice/permit.hpp>
#include <sluice/policy.hpp>

#include "http/head.hpp"
#include "http/head_scanner.hpp"
#include "proxy/stall.hpp"
#include "proxy/upstream_pool.hpp"

namespace sluice::server {

/// Gets one request to an upstream and reads the heads that come back. It moves to another
/// connection only while nothing was sent, or when a pooled one fails under a repeatable request.
class UpstreamCall {
 public:
  struct Request {
    std::string_view method;
    /// Whether it is idempotent, and `write` gives all of it.
    bool repeatable = false;
    /// Writes the head and the part of the body that is in hand, once for each connection tried.
    std::function<void(Buffer&, std::string_view upstream_authority)> write;
  };

  /// `task` is scheduled whenever the call may be able to go on.
  UpstreamCall(WorkerContext& context, Task& task, const Upstream& upstream, Request request);

  /// Connects, and writes what is waiting. True if anything changed.
  bool send();
  /// Whether the upstream has taken some of the request, so that `stream` will not change under a
  /// body that cannot be repeated.
  [[nodiscard]] bool under_way() const;
  /// Whether any byte of the request has left, on any connection.
  [[nodiscard]] bool has_sent() const { return has_sent_; }
  /// Only while `under_way`.
  [[nodiscard]] Stream& stream() { return connection_->stream; }

  /// Reads toward the next head, interim or final. True if anything changed.
  bool receive();
  /// The head that the last `receive` completed, or null. Valid until `consume_head`, which must
  /// come before the task yields.
  [[nodiscard]] const ReplyHead* head() const;
  void consume_head();

  /// `reply_is_due` says that the client is holding nothing up.
  void check_deadline(bool reply_is_due);
  /// Logs the cause and closes the connection.
  void fail(Reason reason, std::string_view cause);
  [[nodiscard]] std::optional<Reason> failure() const { return failure_; }
  /// Offers the connection for reuse, once the request and the reply are both complete.
  void release();

 private:
  bool connect();
  void connect_next(Reason reason, std::string_view cause);
  void begin(std::unique_ptr<UpstreamConnection> connection);
  void recover();

  WorkerContext& context_;
  Task& task_;
  UpstreamPool& pool_;
  UpstreamPool::Use use_{pool_};
  Duration timeout_;
  Request request_;
  std::unique_ptr<UpstreamConnection> connection_;
  /// The connection's counts before this call.
  std::uint64_t sent_before_ = 0;
  std::uint64_t received_before_ = 0;
  /// Empty while the connection is a pooled one.
  std::vector<Endpoint> endpoints_;
  std::size_t tried_ = 0;
  UpstreamAddresses::Waiter waiter_;
  HeadScanner scanner_;
  std::size_t head_size_ = 0;
  Stall stall_;
  bool has_sent_ = false;
  std::optional<Reason> failure_;
};

}  // namespace sluice::server
