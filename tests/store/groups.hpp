#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>

#include "store/store.hpp"
#include "thread/signal.hpp"

namespace sluice::test {

inline std::shared_ptr<const detail::Meter> meter_for(detail::Store& store, const Limit& limit,
                                                      std::string_view identity = "limit") {
  return store.meter(
      {.policy = "policy", .identity = std::string(identity), .rule = detail::make_rule(limit)});
}

inline void execute(detail::Store& store, detail::Group& group) {
  detail::Signal settled;
  store.settle(group, [&] { settled.raise(); });
  settled.wait();
}

/// Settles a group of one charge.
inline detail::Charge settle(detail::Store& store, detail::Action action, detail::Charge charge,
                             std::string_view subject = "subject") {
  detail::Group group;
  group.action = action;
  charge.subject = group.keep(subject);
  group.charges.push_back(charge);
  execute(store, group);
  if (is_failure(group.status)) throw std::runtime_error("the store failed");
  return group.charges.front();
}

}  // namespace sluice::test
