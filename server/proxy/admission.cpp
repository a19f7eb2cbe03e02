#include "proxy/admission.hpp"

#include <utility>

namespace sluice::server {

void Admission::admit(const HttpRequest& request, Task& waiter) {
  first_has_passed_.store(false, std::memory_order_relaxed);
  route_->admit(request, [this](Permit permit) { answer(std::move(permit)); });
  if (!first_has_passed_.load(std::memory_order_acquire)) {
    while_owed_ = shared_from_this();
    if (!first_has_passed_.exchange(true, std::memory_order_acq_rel)) {
      waiter_ = &waiter;
      return;
    }
    while_owed_.reset();
  }
  delivered_ = true;
}

void Admission::answer(Permit permit) {
  permit_.emplace(std::move(permit));
  if (!first_has_passed_.exchange(true, std::memory_order_acq_rel)) return;
  // The loop may destroy this object, and its share of the mailbox, before `post` returns.
  const std::shared_ptr<Mailbox> mailbox = mailbox_;
  mailbox->post([self = std::move(while_owed_)] {
    self->delivered_ = true;
    if (Task* waiter = std::exchange(self->waiter_, nullptr)) self->loop_.schedule(*waiter);
  });
}

bool Admission::end() {
  if (std::exchange(waiter_, nullptr) != nullptr) return false;
  delivered_ = false;
  permit_.reset();
  route_.reset();
  return true;
}

}  // namespace sluice::server
