#include "net/event_loop.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <span>

namespace sluice::server {
namespace {

/// Those that join meanwhile are left for the next time.
void run_each(LinkedList<Task>& tasks) {
  LinkedList<Task> running;
  running.swap(tasks);
  while (!running.empty()) {
    Task& task = running.front();
    running.pop_front();
    task.run();
  }
}

}  // namespace

EventLoop::EventLoop() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create")) {}

int EventLoop::patience() const {
  if (!due_.empty()) return 0;
  if (alarms_.empty()) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(alarms_.begin()->first -
                                                                 std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 60'000));
}

void EventLoop::ring_alarms() {
  while (!alarms_.empty() && alarms_.begin()->first <= std::chrono::steady_clock::now()) {
    schedule(*std::exchange(alarms_.begin()->second->task_, nullptr));
    alarms_.erase(alarms_.begin());
  }
}

void EventLoop::turn() {
  std::array<epoll_event, 512> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), patience());
  if (count < 0 && errno == EINTR) return;

  for (const epoll_event& event : std::span(events.data(), checked(count, "epoll_wait"))) {
    Watch& watch = *static_cast<Watch*>(event.data.ptr);
    const auto has = [&](unsigned kinds) { return (event.events & (kinds | EPOLLERR)) != 0; };
    watch.readable |= has(EPOLLIN);
    watch.writable |= has(EPOLLOUT);
    watch.peer_closed |= has(EPOLLRDHUP);
    watch.reset |= has(0);
    schedule(*watch.task);
  }
  ring_alarms();

  is_busy_ = !due_.empty() && &due_.front() != &due_.back();
  run_each(due_);
  is_busy_ = false;
  if (writers_.empty()) return;
  run_each(writers_);
  run_each(due_);
}

Alarm::Alarm(EventLoop& loop, std::chrono::nanoseconds wait, Task& task)
    : loop_(loop),
      task_(&task),
      place_(loop.alarms_.emplace(std::chrono::steady_clock::now() + wait, this)) {}

Alarm::~Alarm() {
  if (!has_rung()) loop_.alarms_.erase(place_);
}

Watch::Watch(EventLoop& loop, const Descriptor& descriptor, Task& owner)
    : task(&owner), epoll_(loop.epoll_.get()), descriptor_(descriptor.get()) {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data = {.ptr = this}};
  checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor_, &event), "epoll_ctl");
}

// Closing is not enough: a forked child's copy of the descriptor would keep it in the set.
Watch::~Watch() { epoll_ctl(epoll_, EPOLL_CTL_DEL, descriptor_, nullptr); }

}  // namespace sluice::server
