#include "defer/backlog.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "key/random_id.hpp"
#include "store/redis/keys.hpp"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 8> state_names{
    "queued", "delivering", "delivered", "failed", "refused", "set_aside", "expired", "dropped"};

}  // namespace

std::string_view to_string(Deferred::State state) {
  return state_names.at(static_cast<std::size_t>(state));
}

namespace detail {
namespace {

using namespace std::chrono_literals;

constexpr std::array key_names{"stream", "records", "lines", "due", "turns", "ends"};
/// Bounds the memory that calls hold while Redis is slow.
constexpr std::size_t max_under_way = 4096;

/// A whole body takes longer than a count, and a lost reply costs more.
StoreOptions patient(StoreOptions store) {
  store.timeout = std::max<Duration>(store.timeout, 2s);
  return store;
}

void flatten(const redis::Reply& reply, std::vector<std::string>& parts, bool is_part) {
  for (std::size_t i = 0; i < reply.size(); ++i) flatten(reply[i], parts, true);
  if (reply.size() > 0 || (!is_part && reply.number() == 0)) return;
  parts.push_back(reply.text().empty() ? std::to_string(reply.number())
                                       : std::string(reply.text()));
}

}  // namespace

std::string new_deferred_id() { return random_id() + random_id(); }

bool is_deferred_id(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string milliseconds_text(Duration time) {
  return fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(time).count());
}

std::int64_t Backlog::Answer::number(std::size_t index) const {
  std::int64_t value = 0;
  if (index < parts.size())
    std::from_chars(parts[index].data(), parts[index].data() + parts[index].size(), value);
  return value;
}

Deferred Backlog::Answer::described(std::size_t index) const {
  const auto state = std::ranges::find(state_names, parts.at(index + 1)) - state_names.begin();
  return {parts.at(index), static_cast<Deferred::State>(state), static_cast<int>(number(index + 2)),
          std::chrono::milliseconds(number(index + 3))};
}

struct Backlog::Request {
  std::string command;
  Done done;
  bool was_moved = false;
};

Backlog::Backlog(const StoreOptions& store, std::string_view policy, const Defer& defer)
    : settings_(patient(store)),
      preamble_{"EVAL", std::string(backlog_script()), std::to_string(key_names.size())},
      topology_(loop_, settings_, [this] { send_waiting(); }) {
  const std::string root = fmt::format("{}deferred:{{{}}}:", redis::key_root(settings_.prefix),
                                       redis::escaped_name(policy));
  slot_ = redis::slot_of(root);
  for (const char* name : key_names) preamble_.push_back(root + name);
  preamble_.insert(preamble_.end(),
                   {std::to_string(defer.max_backlog), std::to_string(defer.max_bytes),
                    std::to_string(defer.max_age / 1ms), std::to_string(defer.lease / 1ms),
                    defer.repeat_safe ? "1" : "0"});
  thread_ = std::thread([this] {
    loop_.run_until([this] {
      const std::lock_guard lock(mutex_);
      return closed_ && under_way_ == 0;
    });
  });
}

void Backlog::close() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(closed_, true)) return;
  }
  loop_.post([] {});
  thread_.join();
}

void Backlog::run(const Action& action, Done done) {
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

Backlog::Answer Backlog::run(const Action& action) {
  return await_value<Answer>([&](Done done) { run(action, std::move(done)); });
}

void Backlog::send_waiting() {
  for (const auto& request : std::exchange(waiting_, {})) send(request);
}

void Backlog::send(const std::shared_ptr<Request>& request) {
  const std::shared_ptr<redis::Link> link = topology_.owner(slot_);
  if (link ? link->state() == redis::Link::State::connecting : topology_.searching())
    return waiting_.push_back(request);
  if (!link || !link->is_up()) return end(*request, {.fault = "no server: " + topology_.problem()});
  const auto answered = [this, request, source = link->endpoint()](const redis::Reply* reply) {
    if (reply == nullptr) return end(*request, {.fault = "the connection was lost"});
    if (!reply->is_error()) {
      Answer answer;
      flatten(*reply, answer.parts, false);
      return end(*request, std::move(answer));
    }
    if (!reply->text().starts_with("MOVED ") || std::exchange(request->was_moved, true))
      return end(*request, {.fault = std::string(reply->text())});
    topology_.move(slot_, redis::redirection_target(reply->text(), source));
    send(request);
  };
  link->connection().send(request->command, answered);
}

void Backlog::end(Request& request, Answer answer) {
  std::exchange(request.done, nullptr)(std::move(answer));
  const std::lock_guard lock(mutex_);
  --under_way_;
}

}  // namespace detail
}  // namespace sluice
