#pragma once

#include <functional>
#include <thread>

namespace sluice::detail {

/// Starts a thread that takes none of the program's signals. `name` has at most 15 characters.
[[nodiscard]] std::thread start_background_thread(const char* name, std::function<void()> work);

}  // namespace sluice::detail
