#include <utility>

#include <sluice/guard.hpp>

#include "guard/driver.hpp"

namespace sluice {

Permit Guard::admit(const Call& call) const {
  const detail::Applied policy{plan_.get()};
  return detail::admit_blocking({&policy, 1}, call);
}

void Guard::admit(const Call& call, AdmitCallback done) const {
  const detail::Applied policy{plan_.get()};
  detail::admit_with_callback({&policy, 1}, call, std::move(done));
}

void Guard::admit_refundably(const Call& call, AdmitCallback done) const {
  const detail::Applied policy{plan_.get()};
  detail::admit_with_callback({&policy, 1}, call, std::move(done), detail::Refunds::always);
}

}  // namespace sluice
