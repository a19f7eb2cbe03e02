#include "store/shared/leases.hpp"

#include <limits>
#include <utility>

namespace sluice::detail {

Leases::Leases(Store& remote, const SteadyTime& time, TwinMeter twin)
    : remote_(remote),
      twin_(std::move(twin)),
      book_(std::make_shared<LeaseBook>(twin_.remote->spec().rule, twin_.remote->spec().sync)),
      expiring_(as_duration(twin_.remote->spec().sync / 4),
                as_duration(twin_.remote->spec().sync / 2),
                [this, &time] { give_back(time.now()); }) {}

Leases::~Leases() { give_back(std::numeric_limits<Micros>::max()); }

std::shared_ptr<Group> Leases::group_for(Action action, const LeaseBook::Order& order) const {
  auto group = std::make_shared<Group>();
  group->action = action;
  group->charges.push_back({.meter = twin_.remote.get(),
                            .subject = group->keep(order.subject),
                            .shard = group->keep(order.shard),
                            .cost = order.permits,
                            .receipt = order.receipt});
  return group;
}

void Leases::take(const Group& group, Charge& charge, Micros now) {
  const std::int64_t block = book_->take(group, charge, now);
  if (block == 0) return;
  const auto request = group_for(Action::spend, {std::string(group.view(charge.subject)),
                                                 std::string(group.view(charge.shard)), block});
  remote_.settle(*request, [request, book = book_, twin = twin_, now] {
    if (!is_failure(request->status)) twin.mirror(*request, request->charges.front());
    book->receive(*request, now);
  });
}

void Leases::give_back(Micros now) {
  for (const LeaseBook::Order& order : book_->expire(now)) {
    const auto refund = group_for(Action::refund, order);
    remote_.settle(*refund, [refund, meter = twin_.remote] {});
  }
}

}  // namespace sluice::detail
