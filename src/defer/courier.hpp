#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "defer/backlog.hpp"
#include "defer/seal.hpp"
#include "defer/stored_call.hpp"
#include "guard/plan.hpp"

namespace sluice::detail {

/// The threads that take a backlog's due calls, admit them again and deliver them. There is only
/// one until there is something to deliver.
class Courier {
 public:
  /// Borrows all but `deliver`. Without an engine, calls that came by a route are set aside.
  Courier(const Plan& plan, const Engine* engine, Backlog& backlog, const Seal& seal,
          Deliver deliver);
  ~Courier();

  void stop();
  [[nodiscard]] bool stopped() const { return working_ == 0; }

 private:
  struct Taken {
    std::string id;
    std::string owner;
    std::string sealed;
    /// Whether an earlier attempt may have left a claim behind.
    bool is_doubtful;
    /// How often it was sent in vain.
    std::int64_t tries;
  };

  /// With `mutex_` held.
  void add_worker();
  void staff();
  void work();
  void renew_leases();
  [[nodiscard]] std::optional<Taken> take();
  /// Each returns the action that records how the attempt ended.
  [[nodiscard]] Backlog::Action attempt(const Taken& taken);
  [[nodiscard]] Backlog::Action deliver(const Taken& taken, const Delivery& delivery);
  [[nodiscard]] Backlog::Action set_aside(const Taken& taken, std::string_view cause,
                                          int status = 0);
  /// Ends early if there is news. False if it is told to stop.
  bool pause(Duration time);
  void warn(const std::string& line);
  /// Never held back as other warnings are, since it may be the only trace of an accepted call.
  void log_undelivered(std::string_view id, std::string_view fate);

  const Plan& plan_;
  const Engine* engine_;
  Backlog& backlog_;
  const Seal& seal_;
  Deliver deliver_;
  /// Held by the one idle thread that polls.
  std::mutex polling_;
  std::string last_fault_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  /// An attempt has ended, so the next of its line may be due before the next poll.
  bool has_news_ = false;
  /// The id of the call that each owner has.
  std::map<std::string, std::string> held_;
  std::atomic<int> working_ = 0;
  /// Started by a worker, so joined after them.
  std::jthread renewer_;
  std::vector<std::jthread> workers_;
};

}  // namespace sluice::detail
