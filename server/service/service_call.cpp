#include "service/service_call.hpp"

#include <atomic>
#include <utility>

#include <fmt/core.h>

#include "http/head_parser.hpp"
#include "http/message_writer.hpp"
#include "proxy/body_relay.hpp"

namespace sluice::server {

/// Carries a reply from any thread to the loop.
struct ServiceCall::Answer {
  HttpReply reply;
  /// Set when the reply is given and when `handle` returns. Whichever is second delivers it.
  std::atomic<bool> first_has_passed = false;
  std::shared_ptr<Mailbox> mailbox;
  // For the loop's thread only.
  ServiceCall* waiter = nullptr;
};

ServiceCall::ServiceCall(Service& service, WorkerContext& context, Task& task, Stream& client,
                         std::string_view peer, std::string_view head_text)
    : service_(service),
      context_(context),
      task_(task),
      client_(client),
      peer_(peer),
      storage_(context.take_storage()),
      body_share_(context.shared.held_bytes) {
  storage_->text = head_text;
}

ServiceCall::~ServiceCall() {
  if (answer_) answer_->waiter = nullptr;
  context_.recycle(std::move(storage_));
}

bool ServiceCall::advance() {
  if (ending_ || answer_) return false;
  if (body_) return gather();
  start();
  return true;
}

void ServiceCall::start() {
  RequestHead& head = storage_->head;
  head.method = {};
  if (const std::optional<ProtocolError> error = parse_request(storage_->text, head))
    return reply_with(problem_reply(error->status, error->cause));
  body_.emplace(head);
  if (const std::optional<HttpReply> refusal = service_.screen(request())) {
    // What came with the head is taken, so that the connection may be kept.
    read_body(*body_, client_, [](std::string_view /*unwanted*/) {});
    return reply_with(*refusal);
  }
  gather();
  if (head.expects_continue && !ending_ && !answer_) write_continue(client_.output());
}

bool ServiceCall::gather() {
  std::string& text = storage_->body;
  const bool changed = read_body(*body_, client_, [&](auto piece) { text += piece; });
  const std::size_t most = service_.max_body();
  if (body_->failed()) {
    reply_with(problem_reply(400, body_->cause()));
  } else if (text.size() > most || body_->announced() > most - text.size()) {
    reply_with(problem_reply(413, fmt::format("The body is over {} bytes.", most)));
  } else if (!body_share_.grow_to(text.capacity())) {
    reply_with(problem_reply(503, "The service is busy; try again later."));
  } else if (body_->done()) {
    ask();
  } else {
    return changed;
  }
  return true;
}

void ServiceCall::ask() {
  answer_ = std::make_shared<Answer>();
  answer_->mailbox = context_.mailbox;
  service_.handle(request(), [answer = answer_](HttpReply reply) {
    answer->reply = std::move(reply);
    if (!answer->first_has_passed.exchange(true, std::memory_order_acq_rel)) return;
    answer->mailbox->post([answer] {
      if (ServiceCall* call = answer->waiter) {
        call->reply_with(answer->reply);
        call->context_.loop.schedule(call->task_);
      }
    });
  });
  if (answer_->first_has_passed.exchange(true, std::memory_order_acq_rel)) {
    reply_with(answer_->reply);
  } else {
    answer_->waiter = this;
  }
}

HttpRequest ServiceCall::request() const {
  const RequestHead& head = storage_->head;
  return {.method = head.method,
          .target = head.target,
          .headers = head.fields,
          .body = storage_->body,
          .peer = peer_};
}

void ServiceCall::reply_with(const HttpReply& reply) {
  const RequestHead& head = storage_->head;
  const bool is_read = body_ && body_->done();
  const bool keeps_alive = is_read && head.keep_alive && !context_.draining;
  write_reply(client_.output(), reply, head, keeps_alive);
  const bool sends_no_more = is_read && !head.keep_alive && client_.input().empty();
  ending_ = keeps_alive ? Ending::keep_alive : sends_no_more ? Ending::close : Ending::linger;
}

void ServiceCall::check_deadlines() {
  const bool awaits_body = !ending_ && body_ && body_->open();
  if (body_stall_.measure(context_.now, awaits_body, client_.received(), least_body_progress) >
      context_.settings().timeouts.body) {
    reply_with(problem_reply(408, "the body did not arrive in time"));
  }
}

}  // namespace sluice::server
