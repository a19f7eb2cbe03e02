#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "cli/setup/arguments.hpp"

namespace sluice::cli {

/// A secret that a recipe needs, as a file and as an environment variable.
struct SecretName {
  std::string_view file;
  std::string_view variable;
};

/// The rule file that `arguments` ask for, in which `refer` gives the YAML for each secret. Throws
/// `UsageError` for what is missing or unknown, and leaves the values to the parser.
[[nodiscard]] std::string rules_from_recipes(const InitArguments& arguments,
                                             const std::function<std::string(SecretName)>& refer);

}  // namespace sluice::cli
