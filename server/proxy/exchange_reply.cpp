// The reply's side of an exchange.
#include <algorithm>
#include <utility>

#include "http/message_writer.hpp"
#include "proxy/body_relay.hpp"
#include "proxy/exchange.hpp"

namespace sluice::server {
namespace {

/// The most of an unwanted body that is read for the sake of keeping the connection.
constexpr std::uint64_t max_discarded_body = 64 * 1024;

Framing framing_for(const RequestHead& request, const ReplyHead& reply) {
  if (reply.framing == Framing::none || reply.framing == Framing::length) return reply.framing;
  return request.http11 ? Framing::chunked : Framing::until_close;
}

}  // namespace

bool Exchange::await_reply() {
  bool changed = upload();
  if (request_body_.failed()) {
    give_up(400, request_body_.cause());
    return true;
  }
  if (!is_backed_up(client_)) changed |= call_->receive();
  if (const ReplyHead* reply = call_->head()) pass_on(*reply);
  if (phase_ == Phase::relaying_reply) {
    relay_reply();  // Before the flush, so that the head and a small body go in one write.
  } else if (phase_ == Phase::awaiting_reply && call_->failure()) {
    fail_upstream();
    return true;
  }
  return changed;
}

void Exchange::pass_on(const ReplyHead& reply) {
  // Only WebSocket may leave HTTP behind: any other protocol would carry requests past the rules.
  if (reply.status == 101 && !(head_.websocket && reply.websocket)) {
    call_->fail(Reason::upstream_failed, "it switched protocols without a WebSocket handshake");
    return;
  }
  if (reply.status >= 200 || reply.status == 101) {
    if (replaces(reply)) return;
    begin_reply(reply);
  } else if (reply.status != 100 && head_.http11) {
    write_reply_fields(client_.output(), reply, "");
    client_.output().append("\r\n");
    hang_up_.after_head();
  }
  call_->consume_head();
}

void Exchange::begin_reply(const ReplyHead& reply) {
  std::string& added = context_.added_headers;
  added.clear();
  route_->append_quota_headers(*admission_.permit(), head_.origin, added);
  Buffer& out = client_.output();
  write_reply_fields(out, reply, added);
  const std::size_t remembered = route_->remembered_reply_bytes();
  if (remembered > 0 || admission_.needs_finish()) {
    reply_copy_.emplace(reply, std::max(remembered, route_->wanted_reply_bytes()),
                        context_.shared.held_bytes);
  }

  if (reply.status == 101) {
    out.append("\r\n");
    tunnel_.emplace(client_, call_->stream());
    phase_ = Phase::tunnelling;
  } else {
    reply_body_ = BodyDecoder(reply);
    reply_framing_ = framing_for(head_, reply);
    keep_alive_ = can_keep_alive() && reply_framing_ != Framing::until_close;
    if (!reply.connection_options.empty()) reply_trailers_ = Trailers::drop;
    upstream_keeps_alive_ = reply.keep_alive;
    upstream_wants_body_ = reply.status < 300 && reply_framing_ != Framing::until_close;
    if (reply.status != 204) write_framing(out, reply_framing_, reply.content_length);
    end_reply_head(out, head_, keep_alive_);
    phase_ = Phase::relaying_reply;
  }
  hang_up_.after_head();
}

void Exchange::settle_by_reply() {
  if (!reply_copy_) return;
  route_->remember(request(), *admission_.permit(), reply_copy_->response());
  admission_.finish(reply_copy_->response(), task_);
  reply_copy_.reset();
}

bool Exchange::relay_reply() {
  if (call_->failure()) {
    cut_reply_short();
    return true;
  }
  bool changed = relay_body(reply_body_, call_->stream(), client_, reply_framing_, reply_trailers_,
                            reply_copy_ ? &*reply_copy_ : nullptr);
  if (reply_body_.done()) {
    settle_by_reply();
    phase_ = Phase::finishing;
    finish();
    return true;
  }
  changed |= upload();
  if (reply_body_.failed()) {
    call_->fail(Reason::upstream_failed,
                "its reply broke off: " + std::string(reply_body_.cause()));
  }
  if (!reply_body_.failed() && !request_body_.failed()) return changed;
  cut_reply_short();
  return true;
}

bool Exchange::run_tunnel() {
  const bool changed = tunnel_->advance();
  if (tunnel_->finished()) ending_ = Ending::linger;
  return changed || ending_;
}

bool Exchange::finish() {
  if (call_ && call_->under_way()) {
    // An upstream that accepts a request early may still be reading it.
    Stream& upstream = call_->stream();
    const bool sent = request_body_.done() && upstream.output().empty();
    if (!sent && upstream_wants_body_ && !request_body_.failed() && !body_uninvited_ &&
        !upstream.peer_closed() && !upstream.broken()) {
      return upload();
    }
    if (sent && upstream_keeps_alive_) call_->release();
  }
  call_.reset();

  if (keep_alive_ && request_body_.open()) {
    return read_body(request_body_, client_, [](std::string_view /*unwanted*/) {});
  }
  if (keep_alive_ && request_body_.done()) {
    ending_ = Ending::keep_alive;
  } else {
    const bool sends_no_more = !head_.keep_alive && request_body_.done() && client_.input().empty();
    ending_ = sends_no_more ? Ending::close : Ending::linger;
  }
  return true;
}

bool Exchange::can_keep_alive() const {
  if (!head_.keep_alive || context_.draining) return false;
  // Whether an uninvited client will send its body cannot be known.
  return request_body_.done() || (!body_uninvited_ && head_.framing == Framing::length &&
                                  request_body_.announced() <= max_discarded_body);
}

void Exchange::answer(const HttpReply& reply) {
  call_.reset();
  keep_alive_ = can_keep_alive();
  write_reply(client_.output(), reply, head_, keep_alive_);
  hang_up_.after_head();
  phase_ = Phase::finishing;
  finish();
}

void Exchange::refuse(Rejection rejection) {
  answer(route_->refusal(Permit(std::move(rejection)), head_.origin));
}

/// Ends a request that the client has broken.
void Exchange::give_up(int status, std::string_view cause) {
  if (phase_ == Phase::relaying_reply) {
    cut_reply_short();
    return;
  }
  if (phase_ != Phase::finishing) {
    write_reply(client_.output(), problem_reply(status, cause), head_, false);
    hang_up_.after_head();
  }
  ending_ = Ending::linger;
}

/// Leaves the reply visibly incomplete: short of its length or last chunk, or else reset.
void Exchange::cut_reply_short() {
  if (const auto reason = call_->failure())
    admission_.finish({.status = static_cast<int>(*reason)}, task_);
  ending_ = reply_framing_ == Framing::until_close ? Ending::reset : Ending::linger;
}

}  // namespace sluice::server
