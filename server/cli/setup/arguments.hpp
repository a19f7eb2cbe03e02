#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/setup/outline.hpp"

namespace sluice::cli {

inline constexpr auto recipe_names =
    std::to_array<std::string_view>({"login", "register", "sms", "order", "callback"});

struct InitArguments {
  /// Each is NAME or NAME=PATH.
  std::vector<std::string> recipes{};
  std::vector<std::string> behind{};
  std::string upstream = "http://127.0.0.1:3000";
  std::string listen{};
  std::string admin{};
  std::string phone_country{};
  std::string phone_field = "mobile";
  std::string account_field = "account";
  std::string output = "rules.yaml";
  bool force = false;
};
int run(const InitArguments& arguments);

struct ManualArguments {
  std::string format{};
  std::function<Outline()> outline{};
};
int run(const ManualArguments& arguments);

}  // namespace sluice::cli
