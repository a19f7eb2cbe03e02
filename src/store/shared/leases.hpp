#pragma once

#include <memory>

#include "store/shared/lease_book.hpp"
#include "store/shared/twin_meter.hpp"
#include "thread/chore.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

/// Keeps one limit's lease book: fetches blocks beside the requests, which never wait for one, and
/// gives back what is left when a block ends or the limit goes.
class Leases {
 public:
  /// Borrows `remote` and `time`.
  Leases(Store& remote, const SteadyTime& time, TwinMeter twin);
  Leases(const Leases&) = delete;
  Leases& operator=(const Leases&) = delete;
  ~Leases();

  /// Pays for the charge if it can, and then sets `venue`.
  void take(const Group& group, Charge& charge, Micros now);
  [[nodiscard]] const std::shared_ptr<LeaseBook>& book() const { return book_; }

 private:
  void give_back(Micros now);
  [[nodiscard]] std::shared_ptr<Group> group_for(Action action,
                                                 const LeaseBook::Order& order) const;

  Store& remote_;
  TwinMeter twin_;
  std::shared_ptr<LeaseBook> book_;
  Chore expiring_;
};

}  // namespace sluice::detail
