#include "store/redis/link.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "store/redis/batch.hpp"
#include "text/duration.hpp"

namespace sluice::detail::redis {
namespace {

using namespace std::chrono_literals;

// Together these bring a link back within 4 s of its server.
constexpr Duration handshake_patience = 2s;
constexpr Duration first_backoff = 50ms;
constexpr Duration longest_backoff = 2s;
/// Keeps idle connections open through Redis's `timeout` and through firewalls.
constexpr Duration ping_period = 10s;

Duration jittered(Duration most) {
  thread_local std::minstd_rand random(std::random_device{}());
  return Duration(std::uniform_int_distribution(most.count() / 2, most.count())(random));
}

}  // namespace

Link::Link(EventLoop& loop, const Settings& settings, Endpoint endpoint, Role role,
           std::function<void()> changed)
    : loop_(loop),
      settings_(settings),
      endpoint_(std::move(endpoint)),
      role_(role),
      changed_(std::move(changed)),
      deadline_(loop),
      next_(loop) {
  become_connecting();
}

void Link::fail(std::string cause) {
  connection_.reset();
  replication_.disconnect();
  backoff_ = std::clamp(2 * backoff_, first_backoff, longest_backoff);
  next_.start(jittered(backoff_), [this] { connect(); });
  become_down(std::move(cause));
}

void Link::connect() {
  connection_ = std::make_unique<Connection>(
      loop_, settings_, endpoint_, std::max(handshake_patience, settings_.timeout),
      [this](const Connection::Ending& ending) { ended(ending); });
  shake_hands();
}

void Link::shake_hands() {
  const auto ask = [this](std::string_view name, const std::string& request,
                          std::function<void(const Reply&)> next = {}) {
    connection_->send(request, [this, name, next = std::move(next)](const Reply* reply) {
      if (reply == nullptr) return;
      if (!reply->is_error()) return next ? next(*reply) : void();
      // A server that does not know a command repeats its arguments, which may be a password.
      const std::string_view error = reply->text().substr(0, reply->text().find(", with args"));
      fail(fmt::format("{} failed: {}", name, error));
    });
  };
  const auto& [user, password] =
      role_ == Role::data ? settings_.credentials : settings_.sentinel_credentials;
  if (!user.empty()) {
    ask("AUTH", command({"AUTH", user, password}));
  } else if (!password.empty()) {
    ask("AUTH", command({"AUTH", password}));
  }
  ask("HELLO", command({"HELLO", "2"}), [this](const Reply& hello) { greeted(hello); });
  if (role_ == Role::sentinel) return;
  if (settings_.database != 0)
    ask("SELECT", command({"SELECT", std::to_string(settings_.database)}));
  // An empty batch loads the script, and shows that the server would run a real one.
  ask("EVAL", Batch().command(Batch::Script::whole), [this](const Reply&) { become_up(); });
}

void Link::greeted(const Reply& hello) {
  const std::string_view mode = hello.member("mode").text();
  server_ = {std::string(hello.member("server").text()),
             std::string(hello.member("version").text()), mode == "cluster"};
  if (role_ == Role::sentinel)
    return mode == "sentinel" ? become_up() : fail("it is not a Sentinel");
  if (mode == "sentinel") return fail("it is a Sentinel, and store.sentinel names no primary");
  if (!server_.clustered && hello.member("role").text() != "master") fail("it is a replica");
}

void Link::ended(const Connection::Ending& ending) {
  const auto now = std::chrono::steady_clock::now();
  // A server that closed one connection may well take another, but not again and again.
  if (!is_up() || ending.silent || now < reconnected_at_ + first_backoff) return fail(ending.cause);
  reconnected_at_ = now;
  become_connecting();
  announce();
}

void Link::become_connecting() {
  state_ = State::connecting;
  next_.cancel();
  replication_.disconnect();
  deadline_.start(settings_.timeout, [this] {
    become_down(fmt::format("no answer within {}", format_duration(settings_.timeout)));
  });
  connect();
}

void Link::become_up() {
  state_ = State::up;
  deadline_.cancel();
  connection_->set_patience(settings_.timeout);
  // The back-off is forgiven only after a while, or a server that passes every handshake and fails
  // every call would cost a timeout each time round.
  next_.start(longest_backoff, [this] {
    backoff_ = {};
    keep_alive();
  });
  announce();
}

void Link::become_down(std::string cause) {
  deadline_.cancel();
  state_ = State::down;
  cause_ = std::move(cause);
  announce();
}

void Link::announce() {
  // Those who hear may drop the link.
  const auto self = shared_from_this();
  changed_();
}

void Link::keep_alive() {
  next_.start(ping_period, [this] {
    connection_->send(command({"PING"}), [](const Reply*) {});
    keep_alive();
  });
}

}  // namespace sluice::detail::redis
