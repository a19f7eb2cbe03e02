#pragma once

#include <functional>
#include <thread>

namespace sluice::detail {

/// Starts a thread that takes none of the program's signals. `name` has at most 15 characters.
[[nodiscard]] std::thread start_background_thread(const char* name, std::function<void()> work);

/// False on such a thread.
[[nodiscard]] bool may_block();
/// Throws `std::logic_error` on such a thread, where waiting for the engine could be for ever.
void require_may_block();

}  // namespace sluice::detail
