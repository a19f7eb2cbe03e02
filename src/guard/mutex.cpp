#include <optional>
#include <utility>

#include <sluice/mutex.hpp>

#include "guard/driver.hpp"

namespace sluice {

Lease::Lease(Permit permit) : permit_(std::make_shared<Permit>(std::move(permit))) {}

const Rejection& Lease::rejection() const {
  if (!permit_) throw std::bad_optional_access();
  return permit_->rejection();
}

Lease Mutex::try_lock_for(Duration wait) const {
  const detail::Applied policy{.plan = plan_.get(), .lock_wait = wait};
  return Lease(detail::admit_blocking({&policy, 1}, {}));
}

void Mutex::try_lock_for(Duration wait, std::function<void(Lease)> done) const {
  admit(wait, [done = std::move(done)](Permit permit) { done(Lease(std::move(permit))); });
}

void Mutex::admit(Duration wait, std::function<void(Permit)> done) const {
  const detail::Applied policy{.plan = plan_.get(), .lock_wait = wait};
  detail::admit_with_callback({&policy, 1}, {}, std::move(done));
}

}  // namespace sluice
