#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <sluice/guard.hpp>
#include <sluice/rendezvous.hpp>
#include <sluice/route.hpp>

// Admission for any Asio completion token. Each operation completes on its handler's executor, and
// never inside the call that starts it. Arguments are borrowed until the operation has started,
// which for `use_awaitable` is when it is awaited, and for `deferred` when it is launched.
namespace sluice {
namespace detail {

/// Tells the engine's threads whether an execution context is still there.
class AsioContextLife final : public boost::asio::execution_context::service {
 public:
  struct State {
    std::mutex mutex;
    bool is_alive = true;
  };

  using service::service;
  static inline boost::asio::execution_context::id id;
  const std::shared_ptr<State> state = std::make_shared<State>();

 private:
  void shutdown() override {
    const std::scoped_lock lock(state->mutex);
    state->is_alive = false;
  }
};

/// A timer that never expires, so that waiting on it keeps a context running, can be cancelled, and
/// ends with the context. Its waker may be called from any thread, at any time.
class AsioSleep {
 public:
  explicit AsioSleep(const boost::asio::any_io_executor& executor)
      : timer(executor, boost::asio::steady_timer::time_point::max()),
        life_(boost::asio::use_service<AsioContextLife>(
                  boost::asio::query(executor, boost::asio::execution::context))
                  .state) {}
  AsioSleep(const AsioSleep&) = delete;
  AsioSleep& operator=(const AsioSleep&) = delete;
  ~AsioSleep() {
    const std::scoped_lock lock(life_->mutex);
    *sleeper_ = nullptr;
  }

  [[nodiscard]] std::function<void()> waker() const {
    return [life = life_, sleeper = sleeper_] {
      const std::scoped_lock lock(life->mutex);
      if (life->is_alive && *sleeper != nullptr) (*sleeper)->cancel();
    };
  }

  boost::asio::steady_timer timer;

 private:
  std::shared_ptr<AsioContextLife::State> life_;
  std::shared_ptr<boost::asio::steady_timer*> sleeper_ =
      std::make_shared<boost::asio::steady_timer*>(&timer);
};

enum class Cancellable { no, yes };

/// Calls `complete(handler)` on the handler's executor: soon if `is_ready`, and otherwise once the
/// function given to `when_ready` is called, or the operation is cancelled.
template <class Handler, class WhenReady, class Complete>
void complete_when_ready(Handler handler, bool is_ready, Cancellable cancellable,
                         const WhenReady& when_ready, Complete complete) {
  namespace asio = boost::asio;
  const auto executor = asio::get_associated_executor(handler);
  const auto allocator = asio::get_associated_allocator(handler);
  const auto slot = asio::get_associated_cancellation_slot(handler);
  auto resume = [handler = std::move(handler), complete = std::move(complete)]() mutable {
    complete(std::move(handler));
  };
  if (is_ready)
    return void(asio::post(executor, asio::bind_allocator(allocator, std::move(resume))));

  auto sleep = std::make_unique<AsioSleep>(executor);
  asio::steady_timer& timer = sleep->timer;
  std::function<void()> wake = sleep->waker();
  auto woken = asio::bind_allocator(
      allocator, [sleep = std::move(sleep), resume = std::move(resume),
                  slot](const boost::system::error_code& /*always_aborted*/) mutable {
        // What the timer left in the slot points to the timer.
        if (auto used = slot; used.is_connected()) used.clear();
        sleep.reset();
        resume();
      });
  if (cancellable == Cancellable::yes) {
    timer.async_wait(asio::bind_cancellation_slot(slot, std::move(woken)));
  } else {
    timer.async_wait(std::move(woken));
  }
  when_ready(std::move(wake));
}

/// A permit on its way to a handler. If it never gets there, all that it took is given back.
struct PendingPermit {
  PendingPermit() = default;
  PendingPermit(const PendingPermit&) = delete;
  PendingPermit& operator=(const PendingPermit&) = delete;
  ~PendingPermit() {
    if (permit) permit->finish(Outcome::not_started, {}, [] {});
  }

  Rendezvous answer;
  std::optional<Permit> permit;
};

/// `admit` takes an `AdmitCallback`.
template <class Token, class Admit>
auto async_admit_by(Admit admit, Token&& token) {
  const auto start = [](auto handler, const Admit& begin) {
    const auto pending = std::make_shared<PendingPermit>();
    begin([pending](Permit permit) {
      pending->permit.emplace(std::move(permit));
      pending->answer.arrive();
    });
    complete_when_ready(
        std::move(handler), pending->answer.has_arrived(), Cancellable::yes,
        [&](std::function<void()> wake) { pending->answer.then(std::move(wake)); },
        [pending](auto ready) {
          std::move(ready)(pending->answer.has_arrived() ? std::move(*pending->permit)
                                                         : Permit(cancellation()));
        });
  };
  return boost::asio::async_initiate<Token, void(Permit)>(start, token, std::move(admit));
}

/// `finish` takes the function to call once it is done.
template <class Token, class Finish>
auto async_finish_by(Finish finish, Token&& token) {
  const auto start = [](auto handler, const Finish& begin) {
    const auto done = std::make_shared<Rendezvous>();
    begin([done] { done->arrive(); });
    complete_when_ready(
        std::move(handler), done->has_arrived(), Cancellable::no,
        [&](std::function<void()> wake) { done->then(std::move(wake)); },
        [](auto ready) { std::move(ready)(); });
  };
  return boost::asio::async_initiate<Token, void()>(start, token, std::move(finish));
}

}  // namespace detail

/// Decides a call, and completes with `void(Permit)`. An admission that is cancelled while it waits
/// completes at once with a refusal, of `Reason::unavailable`. Its claims and quota are given back
/// when the engine has decided, as they are if the handler is destroyed without being called.
template <boost::asio::completion_token_for<void(Permit)> Token>
auto async_admit(const Guard& guard, const Call& call, Token&& token) {
  return detail::async_admit_by(
      [guard, call](AdmitCallback done) { guard.admit_refundably(call, std::move(done)); },
      std::forward<Token>(token));
}

/// The same for a request.
template <boost::asio::completion_token_for<void(Permit)> Token>
auto async_admit(Route& route, const HttpRequest& request, Token&& token) {
  return detail::async_admit_by(
      [&route, request](AdmitCallback done) { route.admit(request, std::move(done)); },
      std::forward<Token>(token));
}

/// `Permit::finish`, which completes with `void()` once the store has answered or failed. It cannot
/// be cancelled.
template <boost::asio::completion_token_for<void()> Token>
auto async_finish(Permit& permit, Outcome outcome, std::optional<std::string_view> reply,
                  Token&& token) {
  return detail::async_finish_by(
      [&permit, outcome, reply](std::function<void()> done) {
        permit.finish(outcome, reply, std::move(done));
      },
      std::forward<Token>(token));
}

template <boost::asio::completion_token_for<void()> Token>
auto async_finish(Permit& permit, Outcome outcome, Token&& token) {
  return async_finish(permit, outcome, std::nullopt, std::forward<Token>(token));
}

/// The same for `Route::finish`.
template <boost::asio::completion_token_for<void()> Token>
auto async_finish(const Route& route, Permit& permit, const HttpResponse& response, Token&& token) {
  return detail::async_finish_by(
      [&route, &permit, response](std::function<void()> done) {
        route.finish(permit, response, std::move(done));
      },
      std::forward<Token>(token));
}

}  // namespace sluice
