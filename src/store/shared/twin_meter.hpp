#pragma once

#include <memory>
#include <string_view>

#include "store/memory/memory_store.hpp"
#include "store/store.hpp"

namespace sluice::detail {

/// One limit's meters in the remote store and in this node's memory.
struct TwinMeter {
  /// Keeps the local twin at least as spent as the remote one was just found, so that an outage
  /// gives a fresh quota to nobody whom this node has seen.
  void mirror(const Group& group, Charge& charge) const {
    if (!local) return;
    const bool spent = group.action == Action::spend && group.status == GroupStatus::applied &&
                       charge.reading.fits;
    charge.local_receipt =
        memory->mirror(*local, group.view(charge.subject), charge.reading, spent ? charge.cost : 0);
  }

  std::shared_ptr<const Meter> remote;
  std::shared_ptr<MemoryStore> memory;
  /// Null unless the limit falls back on memory.
  std::shared_ptr<const Meter> local;
};

}  // namespace sluice::detail
