#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include <sluice/outbound.hpp>

#include "http/body_decoder.hpp"
#include "net/stream.hpp"
#include "proxy/body_relay.hpp"
#include "proxy/hang_up_detector.hpp"
#include "proxy/reply_copy.hpp"
#include "proxy/request_handler.hpp"
#include "proxy/stall.hpp"
#include "proxy/tunnel.hpp"
#include "proxy/upstream_call.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {

/// One request to the proxy: gather what the rules need, ask the engine, then refuse or forward,
/// and finish the permit. Destroying it abandons the upstream.
class Exchange final : public RequestHandler {
 public:
  /// `task` is scheduled whenever the exchange may be able to go on. It copies `head_text`.
  Exchange(WorkerContext& context, Task& task, Stream& client, std::string_view peer,
           std::string_view head_text);
  ~Exchange() override;

  bool advance() override;
  /// Writes nothing while the outcome is being stored: the end of the reply waits for that.
  bool flush() override;
  /// True if the permit awaits the outcome of work that has begun.
  bool outlive_client() override;
  void check_deadlines() override;
  [[nodiscard]] std::optional<Ending> ending() const override {
    if (!ending_ || admission_.is_finishing()) return std::nullopt;
    return orphaned_ ? Ending::reset : *ending_;
  }

 private:
  enum class Phase : std::uint8_t {
    starting,
    gathering,
    deciding,
    /// Before an attempt: for a back-off, or to see whether the client is still there.
    pausing,
    awaiting_reply,
    relaying_reply,
    tunnelling,
    /// The reply is whole, but the request's body may not be.
    finishing,
  };

  bool start();
  bool gather();
  bool act_on_permit();
  bool end_pause();
  bool await_reply();
  bool relay_reply();
  bool run_tunnel();
  bool finish();

  [[nodiscard]] HttpRequest request() const;
  void turn_away(const Permit& permit);
  void pause(Duration time);
  void forward();
  [[nodiscard]] bool may_repeat() const;
  bool may_attempt();
  /// Reports the attempt. True if another will follow.
  bool tries_again(AttemptResult result, Duration retry_after = {});
  /// For a final reply. True if another attempt or the fallback takes its place.
  bool replaces(const ReplyHead& reply);
  void write_request(Buffer& out, std::string_view upstream_authority) const;
  void invite_body();
  bool upload();
  void pass_on(const ReplyHead& reply);
  void begin_reply(const ReplyHead& reply);
  void settle_by_reply();

  [[nodiscard]] bool can_keep_alive() const;
  [[nodiscard]] bool awaits_body();
  void answer(const HttpReply& reply);
  void refuse(Rejection rejection);
  /// Answers an admitted request that gets no reply from the upstream.
  void fail(Rejection cause);
  void give_up(int status, std::string_view cause);
  void fail_upstream();
  void cut_reply_short();

  WorkerContext& context_;
  Task& task_;
  Stream& client_;
  std::string_view peer_;
  std::unique_ptr<RequestStorage> storage_;
  RequestHead& head_;
  Admission& admission_;
  ByteBudget::Share body_share_;
  Route* route_ = nullptr;
  BodyDecoder request_body_;
  BodyDecoder reply_body_;
  std::optional<UpstreamCall> call_;
  /// Set if the upstream has a breaker or retries.
  std::optional<OutboundCall> attempts_;
  std::optional<Alarm> pause_;
  std::optional<ReplyCopy> reply_copy_;
  std::optional<Tunnel> tunnel_;
  Stall body_stall_;
  Stall orphaned_for_;
  HangUpDetector hang_up_;
  Phase phase_ = Phase::starting;
  /// How the reply's body goes to the client.
  Framing reply_framing_ = Framing::none;
  /// The client waits for a 100 before it sends its body.
  bool body_uninvited_ = false;
  /// Whether the permit kept the request waiting.
  bool has_waited_ = false;
  bool orphaned_ = false;
  bool keep_alive_ = false;
  bool upstream_keeps_alive_ = false;
  bool upstream_wants_body_ = true;
  /// Dropped if `Connection` may have named some.
  Trailers reply_trailers_ = Trailers::keep;
  std::optional<Ending> ending_;
};

}  // namespace sluice::server
