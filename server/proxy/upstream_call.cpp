#include "proxy/upstream_call.hpp"

#include <utility>

#include <sluice/error.hpp>

#include "http/head_parser.hpp"
#include "proxy/worker_context.hpp"

namespace sluice::server {

UpstreamCall::UpstreamCall(WorkerContext& context, Task& task, const Upstream& upstream,
                           Request request)
    : context_(context),
      task_(task),
      pool_(context.pool_for(upstream)),
      timeout_(upstream.timeout),
      request_(std::move(request)) {
  waiter_.task = &task;
  if (auto pooled = pool_.take(task, request_.repeatable)) begin(std::move(pooled));
}

bool UpstreamCall::send() {
  if (failure_) return false;
  if (!connection_) return connect();
  if (!stream().flush_soon()) return false;
  has_sent_ |= under_way();
  if (!under_way()) recover();
  return true;
}

bool UpstreamCall::under_way() const {
  return connection_ && connection_->stream.sent() > sent_before_;
}

bool UpstreamCall::connect() {
  if (!pool_.addresses().ready(waiter_)) return false;
  endpoints_ = pool_.addresses().endpoints();
  connect_next(Reason::upstream_failed, pool_.addresses().failure());
  return true;
}

/// `reason` and `cause` are those of the failure so far, which stands if no address is left.
void UpstreamCall::connect_next(Reason reason, std::string_view cause) {
  connection_.reset();
  std::string last_cause(cause);
  while (tried_ < endpoints_.size()) {
    try {
      begin(pool_.connect(endpoints_[tried_++], task_));
      return;
    } catch (const std::system_error& error) {
      last_cause = "cannot connect: " + error.code().message();
    } catch (const ConfigError& error) {
      last_cause = error.what();
    }
  }
  pool_.addresses().doubt();
  fail(reason, last_cause);
}

void UpstreamCall::begin(std::unique_ptr<UpstreamConnection> connection) {
  connection_ = std::move(connection);
  sent_before_ = stream().sent();
  received_before_ = stream().received();
  stall_ = {};
  request_.write(stream().output(), pool_.authority());
}

/// The connection has failed before a whole head came.
void UpstreamCall::recover() {
  const bool pooled = endpoints_.empty();
  const bool silent = stream().received() == received_before_;
  const std::string error = stream().failure();
  if (pooled && silent && (request_.repeatable || !under_way())) {
    connection_.reset();
  } else if (!under_way()) {
    connect_next(Reason::upstream_failed, "cannot connect: " + error);
  } else {
    fail(Reason::upstream_failed, stream().error() != 0
                                      ? "the connection broke before the reply: " + error
                                      : "it closed the connection before replying");
  }
}

bool UpstreamCall::receive() {
  if (!under_way()) return false;
  Buffer& input = stream().input();
  std::string_view text = input.empty() ? "" : scanner_.scan(input.view());
  if (text.empty()) {
    if (!stream().fill() && !stream().ended() && scanner_.error() == nullptr) return false;
    text = scanner_.scan(input.view());
  }

  std::optional<ProtocolError> error;
  if (scanner_.error() != nullptr) error = *scanner_.error();
  if (!text.empty()) error = parse_reply(text, request_.method, context_.reply_head);
  if (error) {
    fail(Reason::upstream_failed, "its reply is not valid HTTP: " + std::string(error->cause));
  } else if (!text.empty()) {
    head_size_ = text.size();
    if (tried_ > 1) pool_.addresses().prefer(connection_->endpoint);
  } else if (stream().ended()) {
    recover();
  }
  return true;
}

const ReplyHead* UpstreamCall::head() const {
  return head_size_ > 0 ? &context_.reply_head : nullptr;
}

void UpstreamCall::consume_head() { stream().input().consume(std::exchange(head_size_, 0)); }

void UpstreamCall::check_deadline(bool reply_is_due) {
  if (failure_) return;
  const bool waiting = !under_way() || reply_is_due || !stream().output().empty();
  const Duration waited =
      stall_.measure(context_.now, waiting, connection_ ? stream().traffic() : 0);
  if (connection_ && !under_way() && !endpoints_.empty()) {
    // The addresses share the timeout, so that a silent one does not hide the rest.
    if (waited > timeout_ / std::ssize(endpoints_)) {
      connect_next(Reason::upstream_timeout, "cannot connect: timed out");
    }
  } else if (waited > timeout_) {
    fail(Reason::upstream_timeout,
         connection_ ? "it was silent for its whole timeout" : "looking up its name timed out");
  }
}

void UpstreamCall::fail(Reason reason, std::string_view cause) {
  pool_.report_failure(cause);
  failure_ = reason;
  connection_.reset();
}

void UpstreamCall::release() {
  if (stream().output().empty()) pool_.give_back(std::move(connection_));
}

}  // namespace sluice::server
