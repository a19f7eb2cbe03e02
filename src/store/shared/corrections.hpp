#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "store/shared/lease_book.hpp"
#include "store/shared/twin_meter.hpp"

namespace sluice::detail {

/// Brings what a node keeps of a subject, its mirror and its leases, into line with the remote
/// store after an operator has reset or banned it on any node. Thread-safe.
class Corrections : public std::enable_shared_from_this<Corrections> {
 public:
  /// What this node keeps for one meter.
  struct Copy {
    TwinMeter twin;
    /// Null without `sync`.
    std::shared_ptr<LeaseBook> leases;
  };

  /// Borrows `remote`.
  explicit Corrections(Store& remote) : remote_(remote) {}

  /// Corrects the copy for as long as it lives.
  void keep_right(const std::shared_ptr<const Copy>& copy);
  /// What to announce for a charge that was reset or banned. It says only which subject to read
  /// again, so it may be heard late, twice or out of order.
  [[nodiscard]] static std::string notice_of(const Group& group, const Charge& charge);
  void hear(std::string_view notice);

 private:
  Store& remote_;
  std::once_flag listening_;
  std::mutex mutex_;
  /// By the name that begins their notices.
  std::multimap<std::string, std::weak_ptr<const Copy>, std::less<>> copies_;
  /// The size at which those that are gone are next dropped.
  std::size_t prune_at_ = 0;
};

}  // namespace sluice::detail
