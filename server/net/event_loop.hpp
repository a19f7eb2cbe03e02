#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <utility>

#include <boost/intrusive/list.hpp>

#include "net/descriptor.hpp"
#include "net/pipe.hpp"

namespace sluice::server {

/// A base for the members of a `LinkedList`, who leave it when they are destroyed.
using ListMember =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;
template <class Member>
using LinkedList = boost::intrusive::list<Member, boost::intrusive::constant_time_size<false>>;

/// Work that a loop runs when it may be able to go on. It may be destroyed at any time.
class Task : public ListMember {
 public:
  virtual ~Task() = default;
  virtual void run() = 0;
};

class FunctionTask final : public Task {
 public:
  explicit FunctionTask(std::function<void()> function) : function_(std::move(function)) {}
  void run() override { function_(); }

 private:
  std::function<void()> function_;
};

class Alarm;

/// One thread's epoll set.
///
/// It is edge-triggered and remembers readiness, so a descriptor is registered once and read only
/// when it has data. Asio cannot do both: its reads try the socket first, and its waits
/// re-register.
class EventLoop {
 public:
  EventLoop();

  /// Runs `task` in this turn if it is already due, and otherwise in the next.
  void schedule(Task& task) {
    if (!task.is_linked()) due_.push_back(task);
  }
  /// Runs `writer` once the tasks of this turn have run, if there are several. If not, false.
  ///
  /// A write runs so much of the kernel that it leaves the caches cold. Made together, the writes
  /// of a busy turn keep each other's code warm, and so does the work before them.
  bool write_later(Task& writer) {
    if (is_busy_ && !writer.is_linked()) writers_.push_back(writer);
    return writer.is_linked();
  }
  /// Waits until some tasks are due, and runs them. All readiness is noted before any runs.
  void turn();
  /// For any task to use, and to leave empty.
  [[nodiscard]] const Pipe& pipe() const { return pipe_; }

 private:
  friend class Alarm;
  friend class Watch;
  using Alarms = std::multimap<std::chrono::steady_clock::time_point, Alarm*>;

  /// For `epoll_wait`.
  [[nodiscard]] int patience() const;
  void ring_alarms();

  Descriptor epoll_;
  Pipe pipe_;
  LinkedList<Task> due_;
  LinkedList<Task> writers_;
  bool is_busy_ = false;
  Alarms alarms_;
};

/// Schedules a task once, within a millisecond after `wait`, unless it is destroyed first.
class Alarm {
 public:
  Alarm(EventLoop& loop, std::chrono::nanoseconds wait, Task& task);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  [[nodiscard]] bool has_rung() const { return task_ == nullptr; }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  Task* task_;
  EventLoop::Alarms::iterator place_;
};

/// While it lives, notes what a descriptor is ready for and schedules a task at each change.
/// The owner clears `readable` and `writable` when it has used them up.
class Watch {
 public:
  /// The descriptor must outlive this. Throws `std::system_error`.
  Watch(EventLoop& loop, const Descriptor& descriptor, Task& owner);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  Task* task;
  bool readable = false;
  bool writable = true;
  /// The peer will send no more than has arrived.
  bool peer_closed = false;
  bool reset = false;

 private:
  int epoll_;
  int descriptor_;
};

}  // namespace sluice::server
