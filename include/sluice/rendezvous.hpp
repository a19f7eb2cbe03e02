#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include <sluice/permit.hpp>

namespace sluice::detail {

/// Where an answer, from any thread, meets the one who asked for it. The asker gives a continuation
/// only if the answer is late, so one that comes at once costs no allocation.
class Rendezvous {
 public:
  /// The object may be gone once this returns.
  void arrive() {
    if (state_.exchange(State::arrived) == State::awaited) std::exchange(then_, nullptr)();
  }
  [[nodiscard]] bool has_arrived() const { return state_ == State::arrived; }
  /// Calls `go_on` once the answer has arrived: now, or on the thread that brings it.
  void then(std::function<void()> go_on) {
    then_ = std::move(go_on);
    if (State open = State::open; !state_.compare_exchange_strong(open, State::awaited))
      std::exchange(then_, nullptr)();
  }
  /// For another question, once the last has its answer.
  void reopen() { state_.store(State::open, std::memory_order_relaxed); }

 private:
  enum class State { open, awaited, arrived };

  std::atomic<State> state_ = State::open;
  std::function<void()> then_;
};

/// For one who has stopped waiting for an admission.
[[nodiscard]] inline Rejection cancellation() {
  return {.reason = Reason::unavailable, .message = "The call was cancelled."};
}

}  // namespace sluice::detail
