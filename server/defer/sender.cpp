#include "defer/sender.hpp"

#include <deque>
#include <future>

#include <sluice/outbound.hpp>

#include "http/head_parser.hpp"
#include "http/message_writer.hpp"
#include "net/ticker.hpp"
#include "proxy/body_relay.hpp"
#include "proxy/upstream_call.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {
namespace {

/// One request, on a loop and a connection of its own: a pooled connection that the upstream has
/// just closed would leave the outcome unknown.
class Sending {
 public:
  Sending(SharedContext& shared, const Delivery& delivery, const RequestHead& head)
      : delivery_(delivery),
        route_(*delivery.route),
        head_(head),
        context_(shared),
        ticker_(context_.loop, std::chrono::milliseconds(50), [this] { check_deadline(); }),
        call_(context_, task_, *route_.upstream(),
              {.method = head.method,
               .write = [this](Buffer& out, auto authority) { write(out, authority); }}) {}

  DeliveryResult run(bool repeat_safe, const std::atomic<bool>& abandoned) {
    while (!is_over() && !abandoned) {
      if (!advance()) context_.loop.turn();
    }
    if (status_ == 0) return {call_.has_sent() ? Outcome::unknown : Outcome::not_started};
    // The reply would keep the idempotency key, which the repeat needs.
    if (status_ >= 500 && repeat_safe) return {Outcome::unknown, status_};
    HttpResponse response{.status = status_, .headers = fields_};
    if (body_.done() && kept_.size() <= route_.wanted_reply_bytes()) response.body = kept_;
    const auto finished = std::make_shared<std::promise<void>>();
    route_.finish(delivery_.permit, response, [finished] { finished->set_value(); });
    finished->get_future().wait();
    if (status_ == 401 || status_ == 429) return {Outcome::not_started, status_};
    return {status_ >= 500 ? Outcome::unknown : Outcome::success, status_};
  }

  /// After `run`, what the breaker is to count.
  [[nodiscard]] AttemptResult attempt_result() const {
    if (status_ != 0) return status_ >= 500 ? AttemptResult::failed : AttemptResult::success;
    return call_.failure() ? AttemptResult::failed : AttemptResult::refused;
  }

 private:
  /// Reads the reply's body too, so that the application is not cut off, but no endless one.
  [[nodiscard]] bool is_over() const {
    constexpr std::size_t longest_unwanted = std::size_t{1} << 20;
    if (call_.failure()) return true;
    return status_ != 0 &&
           (!body_.open() || kept_.size() > route_.wanted_reply_bytes() + longest_unwanted);
  }

  void write(Buffer& out, std::string_view authority) {
    const HttpRequest& request = *delivery_.call.http;
    context_.settings().rewriter.write(out, head_,
                                       {.peer = request.peer,
                                        .from_trusted_proxy = route_.from_trusted_proxy(),
                                        .upstream_authority = authority,
                                        .target = head_.target,
                                        .reads_reply = true});
    std::string added;
    append_permit_headers(delivery_.permit, added);
    out.append(added);
    if (head_.framing != Framing::none) write_framing(out, Framing::length, request.body.size());
    out.append("\r\n", request.body);
  }

  bool advance() {
    bool changed = call_.send();
    if (status_ != 0)
      return read_body(body_, call_.stream(), [&](auto piece) { kept_ += piece; }) || changed;
    changed |= call_.receive();
    if (const ReplyHead* reply = call_.head()) {
      if (reply->status >= 200) keep(*reply);
      call_.consume_head();
    }
    return changed;
  }

  void keep(const ReplyHead& reply) {
    status_ = reply.status;
    body_ = BodyDecoder(reply);
    for (const Field& field : reply.fields)
      fields_.push_back({texts_.emplace_back(field.name), texts_.emplace_back(field.value)});
  }

  void check_deadline() {
    context_.now = context_.shared.clock();
    call_.check_deadline(true);
  }

  const Delivery& delivery_;
  Route& route_;
  const RequestHead& head_;
  WorkerContext context_;
  FunctionTask task_{[] {}};
  Ticker ticker_;
  UpstreamCall call_;
  int status_ = 0;
  std::deque<std::string> texts_;
  std::vector<Field> fields_;
  BodyDecoder body_;
  std::string kept_;
};

}  // namespace

DeliveryResult send_to_upstream(SharedContext& shared, const Delivery& delivery, bool repeat_safe,
                                const std::atomic<bool>& abandoned) {
  RequestHead head;
  if (delivery.route == nullptr || delivery.route->upstream() == nullptr ||
      parse_request(delivery.payload, head))
    return {Outcome::not_started};
  shared.settings.get()->rewriter.drop_connection_options(head);
  std::optional<OutboundCall> attempt;
  if (const Outbound* outbound = delivery.route->outbound()) {
    if (attempt.emplace(*outbound).next().action != Step::Action::attempt)
      return {Outcome::not_started};
  }
  std::optional<Sending> sending;
  try {
    sending.emplace(shared, delivery, head);
  } catch (const std::system_error&) {
    return {Outcome::not_started};
  }
  const DeliveryResult result = sending->run(repeat_safe, abandoned);
  if (attempt) attempt->report(sending->attempt_result());
  return result;
}

}  // namespace sluice::server
