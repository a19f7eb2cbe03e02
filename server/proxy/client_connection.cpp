#include "proxy/client_connection.hpp"

#include <algorithm>
#include <utility>

#include "http/head_parser.hpp"
#include "http/message_writer.hpp"

namespace sluice::server {
namespace {

/// Keeps a fast stream or a long pipeline from starving the loop's other connections.
constexpr int steps_per_turn = 16;
/// How long a lingering connection waits for more input.
constexpr std::chrono::seconds linger_silence{2};
/// How long a stop waits for the first request of a connection, which is likely on its way.
constexpr std::chrono::seconds first_request_grace{1};

std::unique_ptr<TlsSession> session_for(Port port, const Settings& settings) {
  const auto found = settings.certificates.find(port);
  return found == settings.certificates.end() ? nullptr
                                              : std::make_unique<TlsSession>(found->second);
}

}  // namespace

void ClientConnection::open(List& list, WorkerContext& context, Arrival arrival) {
  const auto place = list.emplace(list.end(), list, context, std::move(arrival));
  place->place_ = place;
}

ClientConnection::ClientConnection(List& list, WorkerContext& context, Arrival arrival)
    : context_(context),
      stream_(context.loop, std::move(arrival.socket), *this,
              session_for(arrival.port, context.settings())),
      list_(list),
      peer_(std::move(arrival.peer)),
      service_(arrival.service) {}

ClientConnection::~ClientConnection() {
  if (handler_ != nullptr || !stream_.output().empty()) stream_.abort_on_close();
}

void ClientConnection::run() {
  int steps = 0;
  try {
    while (goes_on() && steps < steps_per_turn && step()) ++steps;
  } catch (const std::exception& error) {
    context_.report("dropped a connection", error.what());
    state_ = State::over;
  }
  if (!goes_on()) {
    list_.erase(place_);
  } else if (steps == steps_per_turn) {
    context_.loop.schedule(*this);
  }
}

bool ClientConnection::goes_on() {
  return state_ != State::over &&
         (!stream_.broken() || (handler_ != nullptr && handler_->outlive_client()));
}

/// True if anything changed.
bool ClientConnection::step() {
  switch (state_) {
    case State::idle:
    case State::reading_head:
      return read_head();
    case State::exchanging: {
      const bool changed = handler_->advance();
      const bool flushed = handler_->flush();
      if (!handler_->ending()) return changed || flushed;
      ending_ = *handler_->ending();
      handler_ = nullptr;
      place_of_handler_.emplace<std::monostate>();
      enter(State::ending);
      return true;
    }
    case State::ending:
      return stream_.flush_soon() || end();
    case State::lingering:
      return linger();
    case State::over:
      break;
  }
  return false;
}

bool ClientConnection::read_head() {
  Buffer& input = stream_.input();
  if (input.empty() && !stream_.fill() && !stream_.ended()) return false;
  // Some clients follow a body with a line ending.
  while (input.view().starts_with("\r\n")) {
    input.consume(2);
    scanner_ = {};
  }

  const std::string_view head = scanner_.scan(input.view());
  if (!head.empty()) {
    begin_request(head);
    input.consume(head.size());
  } else if (const auto error = check_partial_request(scanner_, input.view())) {
    reject(*error);
  } else if (!stream_.ended()) {
    if (state_ == State::idle && !input.empty()) enter(State::reading_head);
    return stream_.fill();
  } else if (!input.empty()) {
    reject({400, "the connection ended before the head did"});
  } else {
    enter(State::over);
  }
  return true;
}

void ClientConnection::begin_request(std::string_view head) {
  Task& task = *this;
  if (service_ != nullptr) {
    handler_ =
        &place_of_handler_.emplace<ServiceCall>(*service_, context_, task, stream_, peer_, head);
  } else {
    handler_ = &place_of_handler_.emplace<Exchange>(context_, task, stream_, peer_, head);
  }
  enter(State::exchanging);
}

bool ClientConnection::end() {
  if (!stream_.output().empty()) return false;
  if (ending_ == Ending::reset) stream_.abort_on_close();
  const bool announces_end =
      ending_ == Ending::linger || (ending_ == Ending::close && stream_.has_tls());
  if (announces_end && !stream_.end_output()) return false;
  enter(ending_ == Ending::keep_alive ? State::idle
        : ending_ == Ending::linger   ? State::lingering
                                      : State::over);
  return true;
}

bool ClientConnection::linger() {
  const bool changed = stream_.fill();
  stream_.input().clear();
  if (stream_.ended()) enter(State::over);
  return changed;
}

void ClientConnection::reject(const ProtocolError& error) {
  write_reply(stream_.output(), problem_reply(error.status, error.cause), RequestHead(), false);
  ending_ = Ending::linger;
  enter(State::ending);
}

void ClientConnection::enter(State state) {
  state_ = state;
  in_state_ = {};
}

Duration ClientConnection::idle_timeout() const {
  const Timeouts& timeouts = context_.settings().timeouts;
  if (stream_.sent() > 0) return context_.draining ? Duration::zero() : timeouts.idle;
  return context_.draining ? first_request_grace : std::min(timeouts.header, timeouts.idle);
}

void ClientConnection::check_deadlines() {
  const Timeouts timeouts = context_.settings().timeouts;
  const Duration now = context_.now;
  const Duration in_state = in_state_.measure(now, true);
  // A task that is already due has input that may change the verdict.
  if (state_ == State::idle && (is_linked() || in_state < idle_timeout())) return;

  const bool has_output = state_ == State::ending || !stream_.output().empty();
  if (state_ == State::idle ||
      output_stall_.measure(now, has_output, stream_.sent()) > timeouts.body) {
    if (handler_ == nullptr || !handler_->outlive_client()) enter(State::over);
  } else if (state_ == State::reading_head && in_state > timeouts.header) {
    reject({408, "the head did not arrive in time"});
  } else if (state_ == State::exchanging) {
    handler_->check_deadlines();
  } else if (state_ == State::lingering) {
    const Duration silence = input_stall_.measure(now, true, stream_.received());
    if (silence > linger_silence || in_state > timeouts.body) enter(State::over);
  }
  context_.loop.schedule(*this);
}

}  // namespace sluice::server
