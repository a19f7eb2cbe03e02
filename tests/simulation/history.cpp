#include "simulation/history.hpp"

#include <fmt/format.h>

namespace sluice::simulation {

Micros History::time_in(Fault kind, int node, Micros from, Micros until) const {
  Micros total = 0;
  for (const Trouble& trouble : troubles) {
    if (trouble.kind == kind && (trouble.node == node || trouble.node == none))
      total += std::max<Micros>(std::min(until, trouble.until) - std::max(from, trouble.from), 0);
  }
  return total;
}

bool History::has_store_step(Micros from, Micros until) const {
  return std::ranges::any_of(troubles, [&](const Trouble& trouble) {
    return trouble.kind == Fault::store_step && trouble.from <= until && trouble.until >= from;
  });
}

std::uint64_t History::digest() const {
  std::uint64_t hash = messages.size();
  for (const Request& request : requests) {
    for (const std::int64_t part : {request.answered.real, std::int64_t{request.status},
                                    request.retry_after, request.fence, request.believed_until})
      hash = Dice(hash + part).bits();
  }
  return hash;
}

std::string in_seconds(Micros time) {
  return fmt::format("{:.6f}", static_cast<double>(time) / second);
}

}  // namespace sluice::simulation
