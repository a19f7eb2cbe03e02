#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace sluice::cli {

struct ReplayArguments {
  std::string rules{};
  std::vector<std::string> logs{};
  bool json = false;
  std::optional<std::string> html{};
  std::size_t top = 10;
  bool users_logged = false;
};
int run(const ReplayArguments& arguments);

}  // namespace sluice::cli
