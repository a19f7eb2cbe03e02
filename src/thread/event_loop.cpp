#include "thread/event_loop.hpp"

#include <cstdint>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace sluice::detail {

namespace asio = boost::asio;

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

void EventLoop::post(std::function<void()> work) { asio::post(*context_, std::move(work)); }

void EventLoop::run_until(const std::function<bool()>& done) {
  while (!done()) {
    context_->restart();
    context_->run_one();
  }
}

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  asio::steady_timer timer;
  std::function<void()> expired;
  /// Tells the wait in force from earlier ones that had already expired when they were cancelled.
  std::uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}
Timer::~Timer() = default;

void Timer::start(Duration delay, std::function<void()> expired) {
  state_->expired = std::move(expired);
  state_->timer.expires_after(delay);
  state_->timer.async_wait(
      [weak = std::weak_ptr(state_), generation = ++state_->generation](boost::system::error_code) {
        const auto state = weak.lock();
        if (state && state->generation == generation) std::exchange(state->expired, nullptr)();
      });
}

void Timer::cancel() {
  ++state_->generation;
  state_->expired = nullptr;
  state_->timer.cancel();
}

bool Timer::running() const { return state_->expired != nullptr; }

}  // namespace sluice::detail
