#pragma once

#include <functional>

#include "store/redis/topology.hpp"
#include "store/store.hpp"

namespace sluice::detail::redis {

/// Settles a group of `Action::list` by scanning every primary in short steps, and then calls
/// `done`. It gives up on the rest after a few seconds. For the loop's thread only.
void search_locks(EventLoop& loop, const Topology& topology, Group& group,
                  std::function<void()> done);

}  // namespace sluice::detail::redis
