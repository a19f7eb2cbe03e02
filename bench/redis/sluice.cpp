#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include <sluice/sluice.hpp>

#include "harness/limits.hpp"
#include "redis/load.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

std::minstd_rand seeded(std::size_t caller) {
  std::seed_seq seed{caller};
  return std::minstd_rand(seed);
}

void count(const sluice::Permit& permit, Tally& tally) {
  if (permit || permit.rejection().reason == sluice::Reason::limited) {
    tally.count(bool(permit));
  } else {
    ++tally.errors;
  }
}

Tally drive_threads(const sluice::Guard& guard, Load& load) {
  return on_threads(caller_count, [&](std::size_t index) {
    std::minstd_rand random = seeded(index);
    Tally tally;
    while (const Person* person = load.next(random)) count(guard.admit(person->call()), tally);
    return tally;
  });
}

/// Callers that each make their next call from the callback of their last. One whose call is
/// answered at once goes back to the main thread, where it may loop without holding up the store.
class CallbackCallers {
 public:
  CallbackCallers(const sluice::Guard& guard, Load& load) : guard_(guard), load_(load) {}

  Tally drive() {
    std::vector<Caller> callers(caller_count);
    for (std::size_t index = 0; index < callers.size(); ++index) {
      callers[index].random = seeded(index);
      hand_back(callers[index]);
    }
    Tally tally;
    for (std::size_t running = callers.size(); running > 0;) {
      Caller& caller = take();
      Step step = ask(caller);
      while (step == Step::answered) step = ask(caller);
      if (step == Step::waiting) continue;
      tally += caller.tally;
      --running;
    }
    return tally;
  }

 private:
  enum class Step { answered, waiting, finished };

  struct Caller {
    std::minstd_rand random;
    Tally tally;
    /// Flipped by `admit` returning and by a callback from elsewhere. The second carries on.
    std::atomic<unsigned> arrivals = 0;

    bool is_second() { return arrivals++ % 2 == 1; }
  };

  Step ask(Caller& caller) {
    const Person* person = load_.next(caller.random);
    if (person == nullptr) return Step::finished;
    static thread_local const Caller* asking = nullptr;
    asking = &caller;
    guard_.admit(person->call(), [this, &caller](const sluice::Permit& permit) {
      count(permit, caller.tally);
      if (std::exchange(asking, nullptr) == &caller) return;
      if (caller.is_second() && ask(caller) != Step::waiting) hand_back(caller);
    });
    return std::exchange(asking, nullptr) == nullptr || caller.is_second() ? Step::answered
                                                                           : Step::waiting;
  }

  void hand_back(Caller& caller) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(&caller);
    handed_back_.notify_one();
  }

  Caller& take() {
    std::unique_lock lock(mutex_);
    handed_back_.wait(lock, [this] { return !idle_.empty(); });
    Caller* caller = idle_.back();
    idle_.pop_back();
    return *caller;
  }

  const sluice::Guard& guard_;
  Load& load_;
  std::mutex mutex_;
  std::condition_variable handed_back_;
  std::vector<Caller*> idle_;
};

sluice::Policy read_policy(const Options& options) {
  sluice::Policy policy;
  for (const auto& [subject, per] : read_limits(options)) {
    const std::string& algorithm = options.text("algorithm");
    sluice::Limit limit{subject, options.number("count"), per};
    if (algorithm == "sliding_log") {
      limit.algorithm = sluice::Algorithm::sliding_log;
    } else if (algorithm == "leaky_bucket") {
      limit.algorithm = sluice::Algorithm::leaky_bucket;
    } else {
      limit = lasting_limit(subject, algorithm, limit.count, per);
    }
    if (const auto sync = options.number("sync_ms")) limit.sync = std::chrono::milliseconds(sync);
    policy.limits.push_back(std::move(limit));
  }
  return policy;
}

Figures time_guard(const sluice::Guard& guard, const Options& options) {
  Load load(options);
  const std::string& mode = options.text("mode");
  if (mode == "blocking") {
    return load.time_alone(
        [&](const Person& person, Tally& tally) { count(guard.admit(person.call()), tally); });
  }
  CallbackCallers callers(guard, load);
  load.fill([&] { return callers.drive(); });
  return load.time(
      [&] { return mode == "threads" ? drive_threads(guard, load) : callers.drive(); });
}

Figures measure(const Options& options) {
  const std::string url = "redis://127.0.0.1:" + options.text("port");
  sluice::Engine engine({.store = {.redis = url, .prefix = "bench", .timeout = 1s}});
  Figures figures = time_guard(engine.guard("sms", read_policy(options)), options);
  // What memory decided in Redis's place must not pass for Redis's speed.
  figures["errors"] += static_cast<double>(engine.stats().store_errors);
  return figures;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_program(argc, argv, bench::measure); }
