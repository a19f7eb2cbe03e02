#pragma once

#include <string>

#include <fmt/core.h>

#include "support/temp_dir.hpp"

namespace sluice::test {

/// The grants that docs/redis.md lists, for keys under this prefix.
inline std::string documented_user(const std::string& prefix) {
  const std::string page = read_file(SLUICE_SOURCE_DIR "/docs/redis.md");
  const std::size_t start = page.find("~redisson", page.find("ACL SETUSER"));
  return fmt::format("user app on >p@ss:w/rd ~{}:* {}\n", prefix,
                     page.substr(start, page.find('\n', start) - start));
}

}  // namespace sluice::test
