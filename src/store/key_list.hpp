#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/ascii.hpp"

// What `Action::list` finds: keys of any bytes, each after its size and a colon.
namespace sluice::detail {

/// A listing stops at this many keys.
inline constexpr std::size_t max_listed = 1000;

inline void append_listed(std::string& list, std::string_view key) {
  list.append(std::to_string(key.size())).append(":").append(key);
}

inline std::vector<std::string> listed_keys(std::string_view list) {
  std::vector<std::string> keys;
  while (!list.empty()) {
    const std::size_t size = std::stoul(std::string(take_until(list, ':')));
    keys.emplace_back(list.substr(0, size));
    list.remove_prefix(size);
  }
  return keys;
}

}  // namespace sluice::detail
