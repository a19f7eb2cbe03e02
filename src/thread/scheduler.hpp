#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include <sluice/clock.hpp>

#include "kernel/reading.hpp"

namespace sluice::detail {

/// Runs work at given times, in order, on a thread that starts with the first of it. Thread-safe.
/// It may be destroyed by its own work; work that has not run by then is dropped.
class Scheduler {
 public:
  using Ticket = std::pair<Micros, std::uint64_t>;

  /// A `clock` cannot say when it moves, so it is read every millisecond while work waits.
  explicit Scheduler(std::shared_ptr<const Clock> clock);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  [[nodiscard]] Micros now() const;
  /// `work` must neither block nor throw. Work for one time runs in the order that it was given.
  Ticket at(Micros time, std::function<void()> work);
  /// False if the work has run or is running.
  bool cancel(Ticket ticket);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice::detail
