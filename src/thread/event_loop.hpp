#pragma once

#include <functional>
#include <memory>

#include <sluice/clock.hpp>

namespace boost::asio {
class io_context;
}

// Asio behind a light header, so that most of what runs on it compiles quickly.
namespace sluice::detail {

/// Runs on one thread at a time. Only `post` may be called from another.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void post(std::function<void()> work);
  /// Runs until `done`, which is asked after each event.
  void run_until(const std::function<bool()>& done);

  [[nodiscard]] boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

/// Calls back on its loop, unless it is restarted, cancelled or destroyed first.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void start(Duration delay, std::function<void()> expired);
  void cancel();
  [[nodiscard]] bool running() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice::detail
