#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include <sluice/rules.hpp>

#include "net/mailbox.hpp"
#include "net/stream.hpp"
#include "proxy/stall.hpp"
#include "tokens/envoy/grpc_method.hpp"

namespace sluice::server::tokens {

class GrpcConnection;

/// What the connections of one thread share.
struct GrpcContext {
  /// That of this thread, if it has one.
  static thread_local const GrpcContext* current;

  GrpcMethod method;
  GrpcWarn warn;
  EventLoop loop{};
  std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>(loop);
  /// Of the requests that have not all arrived.
  std::size_t held_bytes = 0;
  /// By a number that is never used again.
  std::unordered_map<std::uint64_t, std::unique_ptr<GrpcConnection>> connections{};
};

/// The server's end of one HTTP/2 connection. It removes itself from the context when it is over.
class GrpcConnection final : private Task {
 public:
  GrpcConnection(GrpcContext& context, std::uint64_t number, Descriptor socket,
                 std::unique_ptr<TlsSession> tls);
  ~GrpcConnection() override;

  /// Asks the client to begin no more calls.
  void announce_stop();
  /// Takes no more calls, and ends once those that it has are answered.
  void stop();
  /// To be called at each sweep.
  void check_deadlines(Duration now, const Timeouts& timeouts);

 private:
  struct Callbacks;
  struct Rpc {
    enum class Stage { arriving, deciding, answered };

    Stage stage = Stage::arriving;
    bool is_post = false;
    bool is_grpc = false;
    bool is_for_method = false;
    bool is_authorized = false;
    /// The request while it arrives, and then what is left to send of the reply.
    std::string bytes;
    Stall stall;
  };

  void run() override;
  /// False if nothing moved.
  bool exchange();
  void wake();

  void take_header(Rpc& rpc, std::string_view name, std::string_view value) const;
  void take_head(std::int32_t id, Rpc& rpc);
  void take_data(std::int32_t id, Rpc& rpc, std::string_view data);
  void take_end(std::int32_t id, Rpc& rpc);
  /// Empties a request, and frees its part of the bound on them all.
  std::string release_request(Rpc& rpc);
  [[nodiscard]] GrpcRespond responder(std::int32_t id) const;
  /// Does nothing if the client has cancelled the call.
  void answer(std::int32_t id, const GrpcReply& reply);

  GrpcContext& context_;
  std::uint64_t number_;
  Stream stream_;
  std::unordered_map<std::int32_t, Rpc> rpcs_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_;
  /// How many whole calls have come with the right token.
  std::uint64_t calls_ = 0;
  Stall idle_;
  bool is_running_ = false;
  /// nghttp2 can go no further.
  bool has_failed_ = false;
  bool has_overstayed_ = false;
};

}  // namespace sluice::server::tokens
