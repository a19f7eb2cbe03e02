#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include <sluice/route.hpp>

#include "defer/deferrals.hpp"
#include "net/event_loop.hpp"
#include "net/mailbox.hpp"

namespace sluice::server {

/// Shared by each outcome that is on its way to the store, so that a drain can wait for them.
struct SettlementToken {};

/// One request's route and permit. The engine's answers may come later and on another thread, and
/// nothing here blocks. While one is owed this keeps itself alive, so the request and the loop may
/// go first.
class Admission : public std::enable_shared_from_this<Admission> {
 public:
  Admission(EventLoop& loop, std::shared_ptr<Mailbox> mailbox, std::weak_ptr<SettlementToken> token)
      : loop_(loop), mailbox_(std::move(mailbox)), token_(std::move(token)) {}
  Admission(const Admission&) = delete;
  Admission& operator=(const Admission&) = delete;
  ~Admission() { abandon(); }

  Route& begin(Route route) { return route_.emplace(std::move(route)); }
  /// Asks the engine. Unless `permit` is ready on return, `waiter` is scheduled when it is.
  void admit(const HttpRequest& request, std::string_view head, Deferrals& deferrals, Task& waiter);
  /// Set beside a refused permit if the answer is about a deferred request.
  [[nodiscard]] std::optional<HttpReply>& own_reply() { return own_reply_; }
  /// Null until the answer has come, and while `is_finishing`.
  [[nodiscard]] const Permit* permit() const {
    return state_ == State::decided ? &*permit_ : nullptr;
  }
  [[nodiscard]] bool needs_finish() const {
    return state_ == State::decided && permit_->needs_finish();
  }

  /// Some of the request has reached the upstream.
  void note_started() { started_ = true; }
  /// Finishes the permit with this reply, or as not started. If that leaves it `is_finishing`,
  /// `waiter` is scheduled when the store has answered.
  void finish(const HttpResponse& response, Task& waiter);
  [[nodiscard]] bool is_finishing() const { return state_ == State::finishing; }

  /// Ends the request, and with it an unfinished permit. False if an answer is still owed, in which
  /// case this cannot be used again.
  bool end();

 private:
  enum class State : std::uint8_t { unasked, deciding, decided, finishing };

  /// These two are called in either order, and on any two threads.
  void asked(Task& waiter);
  void answered();
  void abandon();

  EventLoop& loop_;
  std::shared_ptr<Mailbox> mailbox_;
  std::weak_ptr<SettlementToken> token_;
  std::optional<Route> route_;
  std::optional<Permit> permit_;
  std::optional<HttpReply> own_reply_;
  /// Set by `asked` and by `answered`. Whichever is second delivers the answer.
  std::atomic<bool> first_has_passed_ = false;
  std::shared_ptr<Admission> while_owed_;
  Task* waiter_ = nullptr;
  State state_ = State::unasked;
  bool started_ = false;
};

}  // namespace sluice::server
