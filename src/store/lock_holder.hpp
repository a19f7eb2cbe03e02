#pragma once

#include <unistd.h>

#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>

#include "kernel/reading.hpp"
#include "text/ascii.hpp"

// A holding of a lock is named "NODE:OWNER:SINCE:PID@HOST". Part of the stored format.
namespace sluice::detail {

/// "PID@HOST".
inline std::string this_process() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}@{}", getpid(), host.data());
}

struct LockHolder {
  /// On the store's clock.
  Micros since = 0;
  std::string_view process;
};

/// Nothing for another system's holding.
inline std::optional<LockHolder> holder_of(std::string_view holding) {
  take_until(holding, ':');
  take_until(holding, ':');
  const std::string_view since = take_until(holding, ':');
  LockHolder holder{.process = holding};
  const bool is_time = std::from_chars(since.begin(), since.end(), holder.since).ec == std::errc();
  return is_time && holder.since >= 0 && !holding.empty() ? std::optional(holder) : std::nullopt;
}

}  // namespace sluice::detail
