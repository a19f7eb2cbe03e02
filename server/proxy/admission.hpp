#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include <sluice/route.hpp>

#include "net/event_loop.hpp"
#include "net/mailbox.hpp"

namespace sluice::server {

/// One request's route and the engine's answer, which may come later and on another thread.
/// While an answer is owed this keeps itself alive, so the request and the loop may go first.
class Admission : public std::enable_shared_from_this<Admission> {
 public:
  Admission(EventLoop& loop, std::shared_ptr<Mailbox> mailbox)
      : loop_(loop), mailbox_(std::move(mailbox)) {}

  Route& begin(Route route) { return route_.emplace(std::move(route)); }
  /// Asks the engine. Unless `permit` is ready on return, `waiter` is scheduled when it is.
  void admit(const HttpRequest& request, Task& waiter);
  /// Null until the answer has come.
  [[nodiscard]] const Permit* permit() const { return delivered_ ? &*permit_ : nullptr; }
  /// Ends the request. False if an answer is still owed, in which case this cannot be used again.
  bool end();

 private:
  void answer(Permit permit);

  EventLoop& loop_;
  std::shared_ptr<Mailbox> mailbox_;
  std::optional<Route> route_;
  std::optional<Permit> permit_;
  /// Set by `admit` as it returns and by `answer`. Whichever is second delivers the answer.
  std::atomic<bool> first_has_passed_ = false;
  std::shared_ptr<Admission> while_owed_;
  Task* waiter_ = nullptr;
  bool delivered_ = false;
};

}  // namespace sluice::server
