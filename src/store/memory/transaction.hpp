#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "store/memory/claim_table.hpp"
#include "store/memory/stripe.hpp"
#include "store/memory/tally.hpp"
#include "store/store.hpp"
#include "time/steady_time.hpp"

namespace sluice::detail {

struct MemoryMeter final : Meter {
  MemoryMeter(MeterSpec spec, AnyTally prepared)
      : Meter(std::move(spec)), tally(std::move(prepared)) {}

  AnyTally tally;
};

struct MemorySpace final : ClaimSpace {
  MemorySpace(ClaimSpec spec, std::shared_ptr<ClaimTable> prepared)
      : ClaimSpace(std::move(spec)), table(std::move(prepared)) {}

  std::shared_ptr<ClaimTable> table;
};

/// What a memory store's transactions share.
struct MemoryCore {
  explicit MemoryCore(std::shared_ptr<const Clock> given) : time(given), clock(std::move(given)) {}

  std::array<Stripe, stripe_count> stripes;
  Fingerprinter fingerprint;
  SteadyTime time;
  std::shared_ptr<const Clock> clock;
  alignas(64) std::atomic<std::int64_t> last_fence = 0;
};

/// Settles a group under the locks of all its keys.
void transact(MemoryCore& core, Group& group);

}  // namespace sluice::detail
