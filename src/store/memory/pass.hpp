#pragma once

#include <array>
#include <cstddef>
#include <mutex>
#include <utility>

#include "store/memory/transaction.hpp"

namespace sluice::detail {

/// Calls `step(stripe, cursor, now)` under each stripe's lock until every cursor is done, and
/// `rest()` with no lock after each. Stripes take turns, so a request that waits for one gets it.
void pass_over_stripes(MemoryCore& core, const auto& step, const auto& rest) {
  std::array<Cursor, stripe_count> cursors{};
  for (bool more = true; std::exchange(more, false);) {
    const Micros now = core.time.now();
    for (std::size_t index = 0; index < stripe_count; ++index) {
      if (cursors[index].is_done()) continue;
      std::unique_lock lock(core.stripes[index]);
      step(index, cursors[index], core.stripes[index].advance(now));
      lock.unlock();
      more |= !cursors[index].is_done();
      rest();
    }
  }
}

}  // namespace sluice::detail
