#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "simulation/dice.hpp"
#include "simulation/history.hpp"

namespace sluice::simulation {

/// The true date at which every run begins, which is a whole day.
inline constexpr Micros first_date = Micros{20'000} * 86'400 * second;

/// Time, chance and the agenda of one run, which has one thread.
class World {
 public:
  World(std::uint64_t seed, bool narrates) : dice(seed), narrates_(narrates) {
    history.scenario = draw_scenario(dice);
    paused_until_.resize(history.scenario.nodes);
  }

  [[nodiscard]] const Scenario& scenario() const { return history.scenario; }
  [[nodiscard]] Micros now() const { return now_; }
  [[nodiscard]] Micros store_time() const { return std::max(now_, store_resumes_) + store_ahead_; }
  [[nodiscard]] Moment moment() const { return {now_, store_time(), now_ + jumped_}; }

  /// `work` waits while `node`, unless that is `none`, is paused. It inherits `cause`.
  void at(Micros time, int node, std::function<void()> work) {
    std::size_t slot = works_.size();
    if (free_slots_.empty()) {
      works_.push_back(std::move(work));
    } else {
      slot = free_slots_.back();
      free_slots_.pop_back();
      works_[slot] = std::move(work);
    }
    push({std::max(time, now_), 0, slot, node, cause});
  }

  /// Runs the next event, and returns false if there is none.
  bool step() {
    if (agenda_.empty()) return false;
    std::ranges::pop_heap(agenda_, is_later);
    Event event = agenda_.back();
    agenda_.pop_back();
    now_ = event.time;
    if (event.node != none && paused_until_[event.node] > now_) {
      event.time = paused_until_[event.node];
      push(event);
      return true;
    }
    cause = event.cause;
    const std::function<void()> work = std::exchange(works_[event.slot], nullptr);
    free_slots_.push_back(event.slot);
    work();
    return true;
  }

  /// Returns when the node goes on.
  Micros pause(int node) {
    const Micros longest = dice.one_of({50, 500, 2'000, 10'000, 45'000}) * millisecond;
    const Micros until = std::max(now_ + dice.between<Micros>(1, longest), paused_until_[node]);
    history.troubles.push_back({Fault::pause, node, now_, until});
    count(Fault::pause);
    tell("node {} is paused until {}", node, Seconds{until});
    return paused_until_[node] = until;
  }
  [[nodiscard]] bool is_paused(int node) const { return paused_until_[node] > now_; }

  /// The memory store that plays Redis never goes back, so for a step back its clock stands still.
  void step_store_clock(Micros by) {
    count(Fault::store_step);
    tell("the store's clock steps by {}", Seconds{by});
    store_ahead_ += by;
    if (by > 0) jumped_ += by;
    if (by < 0) store_resumes_ = std::max(now_, store_resumes_) - by;
    history.troubles.push_back({Fault::store_step, none, now_, std::max(now_, store_resumes_)});
  }

  void count(Fault fault) { ++history.faults[static_cast<std::size_t>(fault)]; }

  /// A time to `tell`, which is formatted only then.
  struct Seconds {
    Micros time;
  };
  [[nodiscard]] bool narrates() const { return narrates_; }
  void tell(const char* format, const auto&... parts) {
    if (narrates_)
      history.story.emplace_back(now_, fmt::format(fmt::runtime(format), printable(parts)...));
  }

  Dice dice;
  History history;
  /// The message whose answer led to the present event.
  int cause = none;
  int answers = 0;

 private:
  struct Event {
    Micros time;
    std::uint64_t serial;
    std::size_t slot;
    int node;
    int cause;
  };

  static constexpr auto is_later = [](const Event& a, const Event& b) {
    return std::tie(a.time, a.serial) > std::tie(b.time, b.serial);
  };
  static std::string printable(Seconds seconds) { return in_seconds(seconds.time); }
  static const auto& printable(const auto& part) { return part; }

  void push(Event event) {
    event.serial = ++serials_;
    agenda_.push_back(event);
    std::ranges::push_heap(agenda_, is_later);
  }

  bool narrates_;
  Micros now_ = 0;
  Micros store_ahead_ = 0;
  Micros store_resumes_ = 0;
  Micros jumped_ = 0;
  std::vector<Micros> paused_until_;
  std::uint64_t serials_ = 0;
  std::vector<Event> agenda_;
  std::vector<std::function<void()>> works_;
  std::vector<std::size_t> free_slots_;
};

}  // namespace sluice::simulation
