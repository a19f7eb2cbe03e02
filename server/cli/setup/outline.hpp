#pragma once

#include <string>
#include <vector>

// The command line as data, from which the man page and the completion scripts are written.
namespace sluice::cli {

/// An option or an operand.
struct Parameter {
  /// Such as "-X" and "--request", or "RULES".
  std::vector<std::string> names{};
  std::string description{};
  std::string default_value{};
  /// The words that it takes, if they can be listed.
  std::vector<std::string> choices{};
  bool takes_value = false;
  bool takes_file = false;
  bool is_required = false;
  bool repeats = false;
};

struct CommandOutline {
  std::string name{};
  std::string description{};
  std::string footer{};
  std::vector<Parameter> operands{};
  std::vector<Parameter> options{};
};

using Outline = std::vector<CommandOutline>;

[[nodiscard]] std::string bash_completion(const Outline& outline);
[[nodiscard]] std::string zsh_completion(const Outline& outline);
[[nodiscard]] std::string fish_completion(const Outline& outline);

}  // namespace sluice::cli
