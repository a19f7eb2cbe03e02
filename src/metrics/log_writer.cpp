#include "metrics/log_writer.hpp"

#include <chrono>
#include <utility>

#include <sluice/limiter.hpp>

#include "key/random_id.hpp"
#include "metrics/cells.hpp"
#include "metrics/log_file.hpp"
#include "thread/background.hpp"
#include "time/calendar.hpp"

namespace sluice::detail {
namespace {

using namespace std::chrono_literals;

/// About what it takes in memory. Only the path and the caller's values can be long.
std::size_t bytes_held_by(const LoggedDecision& decision) {
  const Arrival& arrival = decision.arrival;
  std::size_t bytes = sizeof decision + arrival.method.size() + arrival.path.size() +
                      (decision.policies.size() + decision.would_refuse.size()) * 64;
  for (const CallerField& field : arrival.caller) bytes += sizeof field + field.value.size();
  return bytes;
}

}  // namespace

struct LogWriter::Target {
  Target(const Rules& rules, const DecisionLog& settings, const LogWriter& writer)
      : only_refused(settings.only_refused),
        rate({.count = settings.max_rate,
              .per = 1s,
              .algorithm = Algorithm::token_bucket,
              .burst = 10 * settings.max_rate},
             {.clock = writer.clock_}),
        format(rules, settings.secret.empty() ? writer.own_secret_ : settings.secret),
        file(settings, writer.log_) {}

  bool only_refused;
  Limiter rate;
  LineFormat format;
  LogFile file;
};

LogWriter::LogWriter(Counters& counters, std::shared_ptr<const Clock> clock, LogSink log)
    : counters_(counters),
      clock_(std::move(clock)),
      log_(std::move(log)),
      own_secret_(random_id() + random_id()) {}

LogWriter::~LogWriter() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    if (target_) target_->file.retire();
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void LogWriter::open(const Rules& rules) {
  std::shared_ptr<Target> target =
      rules.decision_log ? std::make_shared<Target>(rules, *rules.decision_log, *this) : nullptr;
  const std::lock_guard lock(mutex_);
  if (target && !thread_.joinable())
    thread_ = start_background_thread("sluice-log", [this] { run(); });
  if (target_) target_->file.retire();
  target_.swap(target);
  is_on_ = target_ != nullptr;
}

bool LogWriter::takes(const Permit& permit) {
  const std::lock_guard lock(mutex_);
  if (!target_ || (target_->only_refused && permit && permit.dry_run().empty())) return false;
  if (queued_bytes_ < max_queued_bytes && target_->rate.try_acquire()) return true;
  counters_.add(EngineCells::log_dropped);
  return false;
}

void LogWriter::add(LoggedDecision decision) {
  std::unique_lock lock(mutex_);
  if (!target_) return;
  const bool was_empty = queue_.empty();
  if (was_empty || queue_.back().target != target_) queue_.push_back({target_, {}});
  queued_bytes_ += bytes_held_by(decision);
  queue_.back().decisions.push_back(std::move(decision));
  lock.unlock();
  if (was_empty) changed_.notify_one();
}

void LogWriter::run() {
  std::chrono::steady_clock::time_point next_tally;
  for (bool is_last = false; !is_last;) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, 1s, [&] { return is_stopping_ || !queue_.empty(); });
    // Lets lines gather, so that few callers have to wake this thread.
    if (!queue_.empty()) changed_.wait_for(lock, 20ms, [&] { return is_stopping_; });
    const std::vector<Batch> batches = std::exchange(queue_, {});
    queued_bytes_ = 0;
    const std::shared_ptr<Target> target = target_;
    is_last = is_stopping_;
    lock.unlock();

    for (const Batch& batch : batches) write(batch);
    const auto now = std::chrono::steady_clock::now();
    if (!target || (now < next_tally && !is_last)) continue;
    next_tally = now + 1s;
    write_dropped(*target);
  }
}

void LogWriter::write(const Batch& batch) {
  constexpr std::size_t bytes_at_once = 64 << 10;
  std::size_t done = 0;
  while (done < batch.decisions.size()) {
    std::string lines;
    std::size_t end = done;
    while (end < batch.decisions.size() && lines.size() < bytes_at_once)
      batch.target->format.append(lines, batch.decisions[end++]);
    const std::size_t written = batch.target->file.write(lines);
    counters_.add(EngineCells::log_written, written);
    done += written;
    if (done < end) break;
  }
  counters_.add(EngineCells::log_dropped, batch.decisions.size() - done);
}

void LogWriter::write_dropped(Target& target) {
  const std::uint64_t dropped = counters_.sums()[EngineCells::log_dropped];
  if (dropped == dropped_told_) return;
  const Duration now = as_duration(wall_time(clock_.get()));
  if (target.file.write(dropped_line(now, dropped - dropped_told_)) == 1) dropped_told_ = dropped;
}

}  // namespace sluice::detail
