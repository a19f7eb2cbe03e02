#pragma once

#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace sluice::detail {

class ClaimSpace;
class Runtime;

/// The lines of calls that wait for a lock or a place. A release nudges only the first in line, who
/// nudges the next when it leaves, so a release costs the same however many wait. Thread-safe.
class WaitingRoom {
 public:
  class Waiter {
   public:
    virtual ~Waiter() = default;
    /// Time to try again. Called on the scheduler's thread.
    virtual void nudge() = 0;
  };

  /// What is waited for: a claim's key in a space, or with none a name that `wake` will be given.
  struct Wanted {
    const ClaimSpace* space = nullptr;
    std::string key{};
  };
  using Place = std::list<std::shared_ptr<Waiter>>::iterator;

  explicit WaitingRoom(Runtime& runtime) : runtime_(runtime) {}

  /// The first in a new line is nudged once, as the release may have come before it joined.
  Place join(const Wanted& wanted, std::shared_ptr<Waiter> waiter);
  void leave(const Wanted& wanted, Place place);
  void wake(const std::string& key);
  [[nodiscard]] bool is_empty() const { return is_empty_; }

 private:
  void nudge_first(const std::string& key);

  Runtime& runtime_;
  std::mutex mutex_;
  std::map<std::string, std::list<std::shared_ptr<Waiter>>> lines_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace sluice::detail
