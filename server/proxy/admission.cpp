#include "proxy/admission.hpp"

#include <utility>

namespace sluice::server {

void Admission::admit(const HttpRequest& request, std::string_view head, Deferrals& deferrals,
                      Task& waiter) {
  first_has_passed_.store(false, std::memory_order_relaxed);
  state_ = State::deciding;
  const auto decided = [this](Permit permit, std::optional<HttpReply> reply = {}) {
    permit_.emplace(std::move(permit));
    own_reply_ = std::move(reply);
    answered();
  };
  if (deferrals.concerns(*route_, request)) {
    deferrals.admit(*route_, request, head, decided);
  } else {
    route_->admit(request, decided);
  }
  asked(waiter);
}

void Admission::finish(const HttpResponse& response, Task& waiter) {
  if (state_ != State::decided || (started_ && !permit_->needs_finish())) return;
  first_has_passed_.store(false, std::memory_order_relaxed);
  state_ = State::finishing;
  auto done = [this, token = token_.lock()] { answered(); };
  if (started_) {
    route_->finish(*permit_, response, std::move(done));
  } else {
    permit_->finish(Outcome::not_started, {}, std::move(done));
  }
  asked(waiter);
}

void Admission::asked(Task& waiter) {
  if (!first_has_passed_.load(std::memory_order_acquire)) {
    while_owed_ = shared_from_this();
    if (!first_has_passed_.exchange(true, std::memory_order_acq_rel)) {
      waiter_ = &waiter;
      return;
    }
    while_owed_.reset();
  }
  state_ = State::decided;
}

void Admission::answered() {
  if (!first_has_passed_.exchange(true, std::memory_order_acq_rel)) return;
  // The loop may destroy this object, and its share of the mailbox, before `post` returns.
  const std::shared_ptr<Mailbox> mailbox = mailbox_;
  mailbox->post([self = std::move(while_owed_)] {
    self->state_ = State::decided;
    if (Task* waiter = std::exchange(self->waiter_, nullptr)) self->loop_.schedule(*waiter);
  });
}

/// Does what the permit's destructor would block for.
void Admission::abandon() {
  if (!permit_ || !*permit_ || (started_ && !permit_->needs_finish())) return;
  permit_->finish(started_ ? Outcome::unknown : Outcome::not_started, {},
                  [token = token_.lock()] {});
}

bool Admission::end() {
  if (std::exchange(waiter_, nullptr) != nullptr) return false;
  abandon();
  state_ = State::unasked;
  started_ = false;
  permit_.reset();
  route_.reset();
  return true;
}

}  // namespace sluice::server
