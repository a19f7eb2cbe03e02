#pragma once

#include <chrono>
#include <thread>

namespace sluice::test {

/// How long a test waits for something that should happen. Only a failing test waits it out.
inline constexpr std::chrono::seconds patience{30};

/// Polls `condition` until it holds. False if it never did.
template <class Condition>
[[nodiscard]] bool wait_until(Condition condition, std::chrono::milliseconds limit = patience) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace sluice::test
