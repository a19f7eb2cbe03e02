#include "tokens/relay.hpp"

#include <charconv>
#include <utility>

#include <sluice/route.hpp>

#include "thread/background.hpp"

namespace sluice::server::tokens {
namespace {

constexpr std::chrono::minutes listening_time{2};
constexpr std::chrono::seconds answering_time{2};
/// Between looks at the inbox: for a while after a letter, and otherwise.
constexpr std::chrono::milliseconds lively_pause{2};
constexpr std::chrono::milliseconds lively_time{100};
constexpr std::chrono::milliseconds quiet_pause{20};
constexpr std::size_t most_awaited = 4096;
constexpr std::size_t most_awaited_bytes = std::size_t{16} << 20;

template <class Number>
Number number_in(const std::string& text) {
  Number number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

Relay::Relay(const StoreOptions& store, std::string node, Serve serve)
    : mail_(store, std::move(node)),
      serve_(std::move(serve)),
      thread_(detail::start_background_thread("sluice-relay", [this] { run(); })) {}

void Relay::listen() {
  const Steady::time_point now = Steady::now();
  const std::scoped_lock lock(mutex_);
  if (std::exchange(listens_until_, now + listening_time) <= now) wake_.notify_one();
}

void Relay::ask(std::string_view node, std::string_view path, std::string_view body,
                Service::Respond respond) {
  std::unique_lock lock(mutex_);
  if (is_closed_ || awaited_.size() >= most_awaited || awaited_bytes_ >= most_awaited_bytes) {
    lock.unlock();
    return respond(problem_reply(503, "Too many calls wait for other nodes; send it again."));
  }
  awaited_bytes_ += body.size();
  awaited_.emplace(++last_serial_,
                   Awaited{Steady::now() + answering_time, body.size(), std::move(respond)});
  outbox_.push_back(
      {std::string(node), std::to_string(last_serial_), std::string(path), std::string(body)});
  wake_.notify_one();
}

void Relay::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  wake_.notify_one();
  thread_.join();
  give_up(Steady::time_point::max(), 503, "This node is stopping; ask another.");
}

void Relay::run() {
  for (std::vector<Letter> outgoing; await_turn(outgoing); outgoing.clear()) {
    const Steady::time_point started = Steady::now();
    NodeMail::Delivery delivery = mail_.exchange(outgoing);
    if (!delivery.letters.empty()) is_lively_until_ = Steady::now() + lively_time;
    for (Letter& letter : delivery.letters) read(letter);
    if (delivery.has_failed) {
      give_up(started + answering_time, 503,
              "This lease is another node's, which Redis does not reach now; send the call again.");
    }
    give_up(started, 504,
            "The node that gave this lease does not answer, and may have stopped; send the call "
            "again, but count on the lease only for its last lease_ms.");
  }
}

bool Relay::await_turn(std::vector<Letter>& outgoing) {
  std::unique_lock lock(mutex_);
  const auto is_due = [this] { return is_closed_ || !outbox_.empty(); };
  wake_.wait(lock, [&] { return is_due() || !awaited_.empty() || Steady::now() < listens_until_; });
  const bool is_lively = !awaited_.empty() || Steady::now() < is_lively_until_;
  wake_.wait_for(lock, is_lively ? lively_pause : quiet_pause, is_due);
  outgoing.swap(outbox_);
  return !is_closed_ || !outgoing.empty();
}

void Relay::post(Letter letter) {
  const std::scoped_lock lock(mutex_);
  if (is_closed_) return;
  outbox_.push_back(std::move(letter));
  wake_.notify_one();
}

void Relay::read(Letter& letter) {
  if (!letter.subject.starts_with('/')) {
    const int status = number_in<int>(letter.subject);
    return settle(number_in<std::uint64_t>(letter.serial),
                  {status,
                   status == 200 ? "Content-Type: application/json\r\n"
                                 : "Content-Type: application/problem+json\r\n",
                   std::move(letter.body)});
  }
  serve_(letter.subject, letter.body,
         [relay = weak_from_this(), node = letter.node, serial = letter.serial](HttpReply reply) {
           if (const std::shared_ptr<Relay> self = relay.lock())
             self->post({node, serial, std::to_string(reply.status), std::move(reply.body)});
         });
}

void Relay::settle(std::uint64_t serial, HttpReply reply) {
  std::unique_lock lock(mutex_);
  const auto call = awaited_.extract(serial);
  if (!call) return;
  awaited_bytes_ -= call.mapped().bytes;
  lock.unlock();
  call.mapped().respond(std::move(reply));
}

void Relay::give_up(Steady::time_point time, int status, std::string_view why) {
  std::unique_lock lock(mutex_);
  while (!awaited_.empty() && awaited_.begin()->second.deadline <= time) {
    const std::uint64_t serial = awaited_.begin()->first;
    lock.unlock();
    settle(serial, problem_reply(status, why));
    lock.lock();
  }
}

}  // namespace sluice::server::tokens
