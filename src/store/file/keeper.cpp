#include "store/file/keeper.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/printable.hpp"
#include "thread/background.hpp"

namespace sluice::detail {
namespace {

/// A difference between the date and the steady clocks that is more than an error in reading them.
constexpr Micros date_step = 1'000'000;

std::string reason_for(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  return system != nullptr ? system->code().message() : error.what();
}

bool is_present(const std::filesystem::path& path) {
  std::error_code unreachable;
  return exists(path, unreachable);
}

}  // namespace

StateKeeper::StateKeeper(const StoreOptions& options, MemoryCore& core, Catalog& catalog,
                         LogSink log)
    : core_(core),
      catalog_(catalog),
      log_(std::move(log)),
      interval_(options.save_every),
      nonces_([&core] { return core.time.now(); }),
      file_(options.file.value_or("")) {
  // Such as a directory or /dev/null, which must not be set aside.
  if (is_present(file_.path()) && !is_regular_file(file_.path())) {
    throw ConfigError("store.file",
                      fmt::format("{} is not a file; name one, or write file: false for none",
                                  printable(file_.path().string())));
  }
  catalog_.log_changes();
  restore();
  thread_ = start_background_thread("sluice-state", [this] { run(); });
}

StateKeeper::~StateKeeper() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  stopping_.notify_all();
  thread_.join();
  if (attempt([this] { write(Occasion::stop); })) nonces_.reset();
}

std::shared_ptr<const File> StateKeeper::wait_for_lock() {
  // The last process may be on its way out.
  for (int tries = 0; tries < 50; ++tries) {
    try {
      if (std::shared_ptr<const File> lock = file_.lock()) return lock;
    } catch (const std::system_error&) {
      return nullptr;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  throw ConfigError("store.file",
                    fmt::format("{} is in use by another Sluice; wait until that has stopped, or "
                                "give this one a file of its own, as in store: {{ file: b.state }}",
                                printable(file_.path().string())));
}

void StateKeeper::restore() {
  const std::shared_ptr<const File> lock = wait_for_lock();
  const std::optional<Micros> noted = lock ? NonceWatch::latest_date_in(*lock) : std::nullopt;
  const Micros latest_date = noted.value_or(0);
  const bool had_file = is_present(file_.path());
  const std::optional<StateHeader> header = had_file ? load() : std::nullopt;
  owns_file_ = header.has_value();
  compacted_at_ = core_.time.now();

  NonceLoss loss = header ? header->loss : NonceLoss{};
  if (latest_date > 0) {
    loss.dated_until = std::max(loss.dated_until, latest_date);
    loss.noticed_at = core_.time.now();
  }
  // Without the lock, the last process may have been as unable to say that it had started.
  if (had_file && !(header && lock && (header->is_final || noted))) {
    const Micros by_header = header ? header->moment.wall + core_.time.now() - header->time : 0;
    loss.accepted_until =
        std::max({loss.accepted_until, Moment::now(core_.clock.get()).wall, by_header});
    loss.noticed_at = core_.time.now();
  }
  nonces_.begin(loss);
  if (!attempt([this] { write(Occasion::start); }) && lock) {
    // The loss is not in the header, so the lock file must go on telling of it.
    nonces_.accept(latest_date);
    nonces_.keep_in(lock);
  }
}

std::optional<StateHeader> StateKeeper::load() {
  std::optional<StateHeader> loaded;
  std::string fault;
  try {
    file_.read([&](const StateHeader& header, Decoder& body) {
      resume(header, body);
      loaded = header;
    });
    return loaded;
  } catch (const UnusableFile& error) {
    fault = error.what();
  } catch (const std::system_error& error) {
    fault = fmt::format("cannot be read ({})", reason_for(error));
  }
  warn(fmt::format("the state file {} {}, so counts and claims start afresh", file_.path().string(),
                   fault));
  return std::nullopt;
}

void StateKeeper::resume(const StateHeader& header, Decoder& body) {
  const Moment moment = Moment::now(core_.clock.get());
  const Micros downtime = moment.since(header.moment);
  const Micros expected_wall = header.moment.wall + downtime;
  core_.time.set(header.time + downtime);
  core_.fingerprint = Fingerprinter(header.key);
  // Fences follow the date, and those given since the last save are lost.
  core_.last_fence = header.is_final ? header.last_fence
                                     : std::max(header.last_fence, header.moment.wall) + downtime +
                                           to_micros(interval_);
  const Micros lag = expected_wall - moment.wall;
  read_snapshots(
      body, catalog_,
      {header.time, core_.time.now(), lag > date_step ? lag : 0, file_size(file_.path())});
  catalog_.sweep(core_);
  if (header.is_final) return;
  warn(fmt::format("the last run did not stop cleanly; continuing from its last save in {}",
                   file_.path().string()));
}

void StateKeeper::run() {
  using Time = std::chrono::steady_clock;
  std::unique_lock lock(mutex_);
  Time::time_point due = Time::now() + interval_;
  while (!stopping_.wait_until(lock, due, [this] { return is_stopping_; })) {
    lock.unlock();
    const Time::time_point start = Time::now();
    const bool saved = attempt([this] {
      if (write(Occasion::routine) && is_bloated()) rewrite(Occasion::routine);
    });
    // A disk that is nearly full is not to be kept so by attempts that fail late.
    due = start + std::max<Duration>(interval_, (Time::now() - start) * (saved ? 1 : 10));
    lock.lock();
  }
}

void StateKeeper::save() {
  attempt([this] { write(Occasion::routine); });
}

bool StateKeeper::attempt(const std::function<void()>& writing) {
  std::optional<std::string> fault;
  std::unique_lock writing_lock(writing_mutex_);
  try {
    writing();
  } catch (const std::exception& error) {
    fault = reason_for(error);
  }
  std::unique_lock lock(mutex_);
  stats_.failures += fault ? 1 : 0;
  const bool was_failing = std::exchange(stats_.failing, fault.has_value());
  lock.unlock();
  writing_lock.unlock();
  if (fault && !was_failing) {
    warn(
        fmt::format("cannot write the state file {} ({}), so a restart would forget what is spent "
                    "from now on; check the disk and the directory's owner, or set store.file",
                    file_.path().string(), *fault));
  }
  if (!fault && was_failing && log_) log_(LogLevel::info, "the state file is up to date again");
  return !fault;
}

bool StateKeeper::write(Occasion occasion) {
  const auto append = [&](Occasion as) {
    file_.append([&](Encoder& out) { return write_snapshot(unsaved_, as, out); });
    unsaved_ = {};
    count_save();
  };
  const bool is_retry = stats().failing;
  const bool is_behind = !unsaved_.empty();
  if (!is_behind) unsaved_ = Snapshot::of_changes(core_, catalog_);
  if (occasion == Occasion::routine && !is_retry && unsaved_.empty() && !date_was_stepped())
    return false;

  const std::shared_ptr<const File> lock = file_.lock();
  if (!lock) throw std::runtime_error("another Sluice has taken it");
  if (!file_.can_append()) {
    take_over_file();
    rewrite(occasion);
    unsaved_ = {};
  } else {
    if (is_behind) {
      append(Occasion::routine);
      unsaved_ = Snapshot::of_changes(core_, catalog_);
    }
    append(occasion);
  }
  nonces_.keep_in(lock);
  return true;
}

void StateKeeper::take_over_file() {
  if (!owns_file_ && is_present(file_.path())) {
    const std::filesystem::path aside = file_.set_aside("unusable");
    warn(fmt::format("the state file that was not used is kept as {}", aside.string()));
  }
  owns_file_ = true;
}

void StateKeeper::rewrite(Occasion occasion) {
  // If it fails, the file must double before the next try.
  compact_size_ = file_.size();
  compacted_at_ = core_.time.now();
  const Snapshot everything = Snapshot::of_everything(core_, catalog_);
  file_.replace([&](Encoder& out) { return write_snapshot(everything, occasion, out); });
  compact_size_ = file_.size();
  count_save();
}

/// The date is all that measures the time across a reboot, so a step must not count as downtime.
bool StateKeeper::date_was_stepped() const {
  const Moment moment = Moment::now(core_.clock.get());
  return std::abs((moment.wall - saved_.wall) - (moment.uptime - saved_.uptime)) > date_step;
}

bool StateKeeper::is_bloated() const {
  constexpr std::uint64_t slack = std::uint64_t{1} << 20;
  constexpr Micros longest_age = to_micros(std::chrono::hours(1));
  return core_.time.now() > compacted_at_ + longest_age || file_.size() > 2 * compact_size_ + slack;
}

StateHeader StateKeeper::write_snapshot(const Snapshot& snapshot, Occasion occasion, Encoder& out) {
  snapshot.write(core_, out);
  saved_ = Moment::now(core_.clock.get());
  return {.is_final = occasion == Occasion::stop,
          .key = core_.fingerprint.key(),
          .time = core_.time.now(),
          .moment = saved_,
          .last_fence = core_.last_fence,
          .loss = nonces_.loss()};
}

void StateKeeper::count_save() {
  const std::lock_guard lock(mutex_);
  stats_.saved_at = as_duration(saved_.wall);
  stats_.bytes = file_.size();
  ++stats_.saves;
}

StateFileStats StateKeeper::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void StateKeeper::warn(const std::string& line) const {
  if (log_) log_(LogLevel::warning, printable(line));
}

}  // namespace sluice::detail
