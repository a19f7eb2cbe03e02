#include "store/redis/replication.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/format.h>

#include "store/redis/link.hpp"
#include "text/duration.hpp"
#include "text/printable.hpp"

namespace sluice::detail::redis {
namespace {

using namespace std::chrono_literals;

constexpr Duration replica_poll_period = 1s;
constexpr Duration stalled_poll_period = 100ms;
/// A replica that has left may have been promoted, which takes Sentinels a few seconds to tell.
constexpr Duration replica_memory = 5s;
/// An idle Redis notices that a `WAIT` has run out only at its next tick.
constexpr Duration redis_tick = 100ms;

std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// How much of the stream each replica has confirmed, leaving out those that still load their copy.
std::vector<std::int64_t> replica_offsets(const Reply& info) {
  constexpr std::string_view online = "state=online,offset=";
  std::vector<std::int64_t> offsets;
  for (int i = 0;; ++i) {
    const std::string_view line = info.info(fmt::format("slave{}", i));
    if (line.empty()) return offsets;
    const std::size_t at = line.find(online);
    if (at == std::string_view::npos) continue;
    const std::int64_t offset = leading_number(line.substr(at + online.size()));
    if (offset > 0) offsets.push_back(offset);
  }
}

}  // namespace

void Replication::watch(const LogSink& log) {
  if (poll_.running() || settings_.replicas == 0) return;
  log_ = log;
  poll();
}

void Replication::poll() {
  poll_.start(is_stalled_ ? stalled_poll_period : replica_poll_period, [this] { poll(); });
  link_.connection().send(command({"INFO", "replication"}), [this](const Reply* info) {
    if (info != nullptr) learn(*info);
  });
}

void Replication::learn(const Reply& info) {
  if (info.info("role") == "slave") {
    has_replica_ = is_stalled_ = false;
    return;
  }
  const std::vector<std::int64_t> offsets = replica_offsets(info);
  note_presence(!offsets.empty());
  if (!is_stalled_) return;
  const std::int64_t written = leading_number(info.info("master_repl_offset"));
  // A server that has restarted counts from nothing.
  const std::int64_t target = std::min(target_.value_or(written), written);
  target_ = target;
  if (std::ranges::count_if(offsets, [&](auto offset) { return offset >= target; }) >= needed())
    is_stalled_ = false;
}

void Replication::note_presence(bool is_present) {
  const auto now = std::chrono::steady_clock::now();
  if (is_present) {
    has_replica_ = true;
    missing_since_.reset();
  } else if (!missing_since_) {
    missing_since_ = now;
  } else if (now - *missing_since_ >= replica_memory && std::exchange(has_replica_, false) &&
             !settings_.replicas) {
    say(LogLevel::warning, "it has lost its replicas; claims are granted without a copy");
  }
}

void Replication::confirm(std::function<void(bool)> done) {
  // Replies come in order, so a `WAIT` that is still unanswered was sent after this write.
  if (waiters_) return waiters_->push_back(std::move(done));
  waiters_ = std::make_shared<Waiters>(1, std::move(done));
  const std::int64_t wanted = needed();
  const auto patience = std::chrono::ceil<std::chrono::milliseconds>(settings_.timeout);
  const auto answered = [this, wanted, waiters = waiters_](const Reply* answer) {
    if (waiters_ == waiters) waiters_ = nullptr;
    const bool is_confirmed = answer != nullptr && answer->number() >= wanted;
    if (is_confirmed && std::exchange(has_warned_, false))
      say(LogLevel::info, "its replicas confirm claims again");
    if (answer != nullptr && !is_confirmed) stall(*answer);
    for (const auto& waiter : std::exchange(*waiters, {})) waiter(is_confirmed);
  };
  link_.connection().send(
      command({"WAIT", std::to_string(wanted), std::to_string(patience.count())}), answered,
      patience + redis_tick);
}

void Replication::stall(const Reply& answer) {
  is_stalled_ = true;
  target_.reset();
  poll();
  if (std::exchange(has_warned_, true)) return;
  const std::string cause =
      answer.is_error()
          ? fmt::format("WAIT failed: {}", printable(answer.text()))
          : fmt::format("{} of {} replicas confirmed a claim within {}", answer.number(), needed(),
                        format_duration(settings_.timeout));
  say(LogLevel::warning,
      fmt::format("{}; claims get 503 meanwhile (?replicas=N in store.redis sets how many must)",
                  cause));
}

void Replication::say(LogLevel level, std::string_view news) const {
  log_(level, fmt::format("Redis at {}: {}", link_.endpoint().text(), news));
}

}  // namespace sluice::detail::redis
