// The request's side of an exchange. See also exchange_attempts.cpp and exchange_reply.cpp.
#include "proxy/exchange.hpp"

#include <utility>

#include "http/head_parser.hpp"
#include "http/message_writer.hpp"
#include "proxy/body_relay.hpp"

namespace sluice::server {
namespace {

/// How long a client that has gone may take to answer a write with a reset.
constexpr std::chrono::milliseconds reset_time{200};

}  // namespace

Exchange::Exchange(WorkerContext& context, Task& task, Stream& client, std::string_view peer,
                   std::string_view head_text)
    : context_(context),
      task_(task),
      client_(client),
      peer_(peer),
      storage_(context.take_storage()),
      head_(storage_->head),
      admission_(*storage_->admission),
      body_share_(context.shared.held_bytes),
      hang_up_(client) {
  storage_->text = head_text;
}

Exchange::~Exchange() {
  if (call_ && call_->under_way()) admission_.note_started();
  if (tunnel_) settle_by_reply();
  // It borrows from the route.
  attempts_.reset();
  context_.recycle(std::move(storage_));
}

bool Exchange::flush() {
  if (orphaned_) client_.output().clear();
  return !admission_.is_finishing() && client_.flush_soon();
}

bool Exchange::outlive_client() {
  orphaned_ = orphaned_ || (admission_.needs_finish() && !ending_ && !tunnel_ && call_ &&
                            call_->under_way() && request_body_.done());
  if (orphaned_) client_.output().clear();
  return orphaned_;
}

bool Exchange::advance() {
  if (ending_) return false;
  hang_up_.observe();
  switch (phase_) {
    case Phase::starting:
      return start();
    case Phase::gathering:
      return gather();
    case Phase::deciding:
      return act_on_permit();
    case Phase::pausing:
      return end_pause();
    case Phase::awaiting_reply:
      return await_reply();
    case Phase::relaying_reply:
      return relay_reply();
    case Phase::tunnelling:
      return run_tunnel();
    case Phase::finishing:
      return finish();
  }
  return false;
}

bool Exchange::start() {
  head_.method = {};
  if (const std::optional<ProtocolError> error = parse_request(storage_->text, head_)) {
    give_up(error->status, error->cause);
    return true;
  }
  context_.settings().rewriter.drop_connection_options(head_);
  request_body_ = BodyDecoder(head_);
  body_uninvited_ = head_.expects_continue;
  route_ = &admission_.begin(context_.shared.engine.route(request()));
  if (auto rejection = route_->needs_body() ? route_->check_address(request()) : std::nullopt) {
    // What came with the head is taken, so that the connection may be kept.
    read_body(request_body_, client_, [](std::string_view /*unwanted*/) {});
    refuse(std::move(*rejection));
    return true;
  }
  if (head_.max_forwards == 0U) {
    answer(head_.method == "OPTIONS" ? HttpReply{.status = 200}
                                     : problem_reply(501, "TRACE is not supported"));
    return true;
  }
  phase_ = Phase::gathering;
  gather();
  return true;
}

HttpRequest Exchange::request() const {
  return {.method = head_.method,
          .target = head_.target,
          .headers = head_.fields,
          .body = request_body_.done() ? storage_->body : std::string_view(),
          .peer = peer_};
}

/// Takes all of a body that a rule reads, and of any other what came with the head.
bool Exchange::gather() {
  std::string& body = storage_->body;
  const bool changed = read_body(request_body_, client_, [&](auto piece) { body += piece; });
  if (request_body_.failed()) {
    give_up(400, request_body_.cause());
    return true;
  }
  if (route_->needs_body()) {
    if (auto rejection = route_->check_body_size(body.size() + request_body_.announced())) {
      refuse(std::move(*rejection));
      return true;
    }
    if (!body_share_.grow_to(body.capacity())) {
      context_.report("refused a request", "too many bytes of bodies are being held");
      refuse({.reason = Reason::unavailable, .message = "The service is busy; try again later."});
      return true;
    }
    if (route_->needs_body() && !request_body_.done()) {
      invite_body();
      return changed;
    }
  }
  phase_ = Phase::deciding;
  admission_.admit(request(), storage_->text, *context_.shared.deferrals, task_);
  has_waited_ = !act_on_permit();
  return true;
}

bool Exchange::act_on_permit() {
  const Permit* permit = admission_.permit();
  if (permit == nullptr) return false;
  if (!*permit) {
    turn_away(*permit);
  } else if (has_waited_ && hang_up_.is_untested()) {
    hang_up_.test();
    pause(reset_time);
  } else {
    forward();
  }
  return true;
}

/// Answers a request that the engine has refused. Whatever may soften a refusal is tried here.
void Exchange::turn_away(const Permit& permit) {
  if (std::optional<HttpReply>& reply = admission_.own_reply()) {
    route_->append_cors_headers(head_.origin, reply->headers);
    answer(*reply);
    return;
  }
  if (const auto reply = route_->fallback(request(), permit, permit.rejection())) {
    answer(*reply);
    return;
  }
  answer(route_->refusal(permit, head_.origin));
}

void Exchange::write_request(Buffer& out, std::string_view upstream_authority) const {
  const Hop hop{
      .peer = peer_,
      .from_trusted_proxy = route_->from_trusted_proxy(),
      .upstream_authority = upstream_authority,
      .target = route_->admitted_target(head_.target),
      .reads_reply = (admission_.needs_finish() || route_->remembered_reply_bytes() > 0) &&
                     route_->wanted_reply_bytes() > 0};
  context_.settings().rewriter.write(out, head_, hop);
  std::string& added = context_.added_headers;
  added.clear();
  append_permit_headers(*admission_.permit(), added);
  out.append(added);
  const std::string& body = storage_->body;
  if (head_.framing == Framing::chunked && !request_body_.done()) {
    write_framing(out, Framing::chunked, std::nullopt);
    out.append("\r\n");
    write_chunk(out, body);
    return;
  }
  // A chunked body that is all here gets a length, which every upstream can read.
  if (head_.framing != Framing::none) {
    write_framing(out, Framing::length, head_.content_length.value_or(body.size()));
  }
  out.append("\r\n", body);
}

void Exchange::invite_body() {
  if (!std::exchange(body_uninvited_, false)) return;
  write_continue(client_.output());
  hang_up_.after_head();
}

/// Moves the request toward the upstream. This goes on while the reply comes back.
bool Exchange::upload() {
  bool changed = false;
  if (request_body_.open() && call_->under_way() && !call_->stream().broken()) {
    if (phase_ == Phase::awaiting_reply) invite_body();
    // Trailers are dropped, since an application may take them for headers that no rule saw.
    changed = relay_body(request_body_, client_, call_->stream(), head_.framing, Trailers::drop);
    // A slow client is not a slow upstream.
    if (attempts_ && changed) attempts_->restart_attempt();
  }
  changed |= call_->send();
  if (call_->has_sent()) admission_.note_started();
  return changed;
}

bool Exchange::awaits_body() {
  if (!request_body_.open() || phase_ == Phase::deciding || phase_ == Phase::pausing) return false;
  if (!call_) return true;
  return call_->under_way() && !call_->stream().broken() && !is_backed_up(call_->stream());
}

void Exchange::check_deadlines() {
  if (ending_ || phase_ == Phase::starting) return;
  const Duration now = context_.now;
  if (tunnel_) {
    if (tunnel_->silence(now) > route_->upstream()->timeout) ending_ = Ending::close;
    return;
  }
  if (!orphaned_ && phase_ != Phase::finishing &&
      hang_up_.has_gone(now, phase_ == Phase::relaying_reply) && !outlive_client()) {
    ending_ = Ending::reset;
    return;
  }
  if (orphaned_ && call_ && !call_->failure() &&
      orphaned_for_.measure(now, true) > route_->upstream()->timeout) {
    call_->fail(Reason::upstream_timeout,
                "its reply went on for its whole timeout after the client had gone");
  }
  const bool awaited = awaits_body();
  if (call_) call_->check_deadline(!awaited && client_.output().empty());
  // A reply that flows counts too: a client may pause its upload to read.
  if (body_stall_.measure(now, awaited, client_.traffic(), least_body_progress) >
      context_.settings().timeouts.body) {
    give_up(408, "the body did not arrive in time");
  }
}

}  // namespace sluice::server
