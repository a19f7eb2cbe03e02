#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "http/body_decoder.hpp"
#include "net/stream.hpp"
#include "proxy/hang_up_detector.hpp"
#include "proxy/stall.hpp"
#include "proxy/tunnel.hpp"
#include "proxy/upstream_call.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {

/// What becomes of a client's connection once its output is written.
enum class Ending : std::uint8_t {
  keep_alive,
  close,
  /// Close, but first read on for a while: unread input would turn the close into a reset, and
  /// destroy the reply on its way.
  linger,
  reset,
};

/// One request from its whole head to the end of its reply: gather what the rules need, ask the
/// engine, then refuse or forward. Destroying it abandons the upstream.
class Exchange {
 public:
  /// `task` is scheduled whenever the exchange may be able to go on. It copies `head_text`.
  Exchange(WorkerContext& context, Task& task, Stream& client, std::string_view peer,
           std::string_view head_text);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  /// Takes one step, leaving the client's output to be flushed. True if anything changed.
  bool advance();
  /// For each sweep, after which the task must run.
  void check_deadlines();
  /// Set once the exchange is over.
  [[nodiscard]] std::optional<Ending> ending() const { return ending_; }

 private:
  enum class Phase : std::uint8_t {
    starting,
    gathering,
    deciding,
    awaiting_reply,
    relaying_reply,
    tunnelling,
    /// The reply is whole, but the request's body may not be.
    finishing,
  };

  bool start();
  bool gather();
  bool act_on_permit();
  bool await_reply();
  bool relay_reply();
  bool run_tunnel();
  bool finish();

  [[nodiscard]] HttpRequest request() const;
  void forward();
  void write_request(Buffer& out, std::string_view upstream_authority) const;
  void invite_body();
  bool upload();
  void pass_on(const ReplyHead& reply);
  void begin_reply(const ReplyHead& reply);

  [[nodiscard]] bool can_keep_alive() const;
  [[nodiscard]] bool awaits_body();
  void answer(const HttpReply& reply);
  void refuse(Rejection rejection);
  void give_up(int status, std::string_view cause);
  void fail_upstream();
  void cut_reply_short();

  WorkerContext& context_;
  Task& task_;
  Stream& client_;
  std::string_view peer_;
  std::unique_ptr<RequestStorage> storage_;
  RequestHead& head_;
  Route* route_ = nullptr;
  BodyDecoder request_body_;
  BodyDecoder reply_body_;
  std::optional<UpstreamCall> call_;
  std::optional<Tunnel> tunnel_;
  Stall body_stall_;
  HangUpDetector hang_up_;
  Phase phase_ = Phase::starting;
  /// How the reply's body goes to the client.
  Framing reply_framing_ = Framing::none;
  /// The client waits for a 100 before it sends its body.
  bool body_uninvited_ = false;
  bool keep_alive_ = false;
  bool upstream_keeps_alive_ = false;
  bool upstream_wants_body_ = true;
  std::optional<Ending> ending_;
};

}  // namespace sluice::server
