#include "store/redis/script_runner.hpp"

#include <charconv>

#include "store/redis/keys.hpp"

namespace sluice::detail {
namespace {

/// Bounds the memory that calls hold while Redis is slow.
constexpr std::size_t max_under_way = 4096;

void flatten(const redis::Reply& reply, std::vector<std::string>& parts, bool is_part) {
  for (std::size_t i = 0; i < reply.size(); ++i) flatten(reply[i], parts, true);
  if (reply.size() > 0 || (!is_part && reply.number() == 0)) return;
  parts.push_back(reply.text().empty() ? std::to_string(reply.number())
                                       : std::string(reply.text()));
}

}  // namespace

std::int64_t ScriptRunner::Answer::number(std::size_t index) const {
  std::int64_t value = 0;
  if (index < parts.size())
    std::from_chars(parts[index].data(), parts[index].data() + parts[index].size(), value);
  return value;
}

struct ScriptRunner::Request {
  std::string command;
  Done done;
  bool was_moved = false;
};

ScriptRunner::ScriptRunner(const StoreOptions& store, std::string_view key,
                           std::vector<std::string> preamble)
    : settings_(store),
      preamble_(std::move(preamble)),
      slot_(redis::slot_of(key)),
      topology_(loop_, settings_, [this] { send_waiting(); }) {
  thread_ = std::thread([this] {
    loop_.run_until([this] {
      const std::lock_guard lock(mutex_);
      return closed_ && under_way_ == 0;
    });
  });
}

void ScriptRunner::close() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(closed_, true)) return;
  }
  loop_.post([] {});
  thread_.join();
}

void ScriptRunner::run(const Action& action, Done done) {
  const auto request = std::make_shared<Request>(Request{.command = {}, .done = std::move(done)});
  redis::append_command(request->command, preamble_.size() + action.size());
  for (const std::string& part : preamble_) redis::append_argument(request->command, part);
  for (const std::string& part : action) redis::append_argument(request->command, part);
  {
    const std::lock_guard lock(mutex_);
    if (!closed_ && under_way_ < max_under_way) {
      ++under_way_;
      return loop_.post([this, request] { send(request); });
    }
  }
  request->done({.fault = "too many calls wait for Redis"});
}

ScriptRunner::Answer ScriptRunner::run(const Action& action) {
  return await_value<Answer>([&](Done done) { run(action, std::move(done)); });
}

void ScriptRunner::send_waiting() {
  for (const auto& request : std::exchange(waiting_, {})) send(request);
}

void ScriptRunner::send(const std::shared_ptr<Request>& request) {
  const std::shared_ptr<redis::Link> link = topology_.owner(slot_);
  if (link ? link->state() == redis::Link::State::connecting : topology_.searching())
    return waiting_.push_back(request);
  if (!link || !link->is_up()) return end(*request, {.fault = "no server: " + topology_.problem()});
  const auto answered = [this, request, source = link->endpoint(),
                         weak = std::weak_ptr(link)](const redis::Reply* reply) {
    if (reply == nullptr)
      return end(*request, {.fault = "the connection was lost", .is_lost = true});
    if (!reply->is_error()) {
      Answer answer;
      flatten(*reply, answer.parts, false);
      return end(*request, std::move(answer));
    }
    // The server was demoted, and a new connection may find the primary behind the same name.
    if (reply->text().find("READONLY ") != std::string_view::npos) {
      loop_.post([weak] {
        if (const auto used = weak.lock(); used && used->is_up()) used->fail("it is a replica");
      });
    }
    if (!reply->text().starts_with("MOVED ") || std::exchange(request->was_moved, true))
      return end(*request, {.fault = std::string(reply->text())});
    topology_.move(slot_, redis::redirection_target(reply->text(), source));
    send(request);
  };
  link->connection().send(request->command, answered);
}

void ScriptRunner::end(Request& request, Answer answer) {
  std::exchange(request.done, nullptr)(std::move(answer));
  const std::lock_guard lock(mutex_);
  --under_way_;
}

}  // namespace sluice::detail
