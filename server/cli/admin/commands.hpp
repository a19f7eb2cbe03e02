#pragma once

#include <optional>
#include <string>
#include <vector>

// The commands that go through the admin API. See cli/commands.hpp.
namespace sluice::cli {

struct AdminArguments {
  std::string rules{};
  /// In place of `admin.listen`.
  std::string address{};
  bool json = false;
};

struct CallerArguments : AdminArguments {
  enum class Deed { inspect, reset, ban };

  Deed deed = Deed::inspect;
  /// Each FIELD=VALUE, or a further word of the value before it.
  std::vector<std::string> words{};
  std::string policy{};
  bool related = false;
  bool shared = false;
  std::string duration = "30m";
};
int run(const CallerArguments& arguments);

struct LocksArguments : AdminArguments {
  std::optional<std::string> force{};
  std::string holding{};
};
int run(const LocksArguments& arguments);

struct RulesArguments : AdminArguments {
  std::string action = "show";
  /// A file or a version.
  std::string operand{};
  std::string expect{};
  std::string note{};
};
int run(const RulesArguments& arguments);

}  // namespace sluice::cli
