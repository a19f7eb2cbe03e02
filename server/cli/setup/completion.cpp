#include <string>
#include <string_view>

#include <fmt/format.h>

#include "cli/setup/outline.hpp"
#include "cli/setup/texts.hpp"

namespace sluice::cli {
namespace {

std::string with_backslashes(std::string_view text, std::string_view before) {
  std::string out;
  for (const char c : text) {
    if (before.find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

std::string choices_of(const Parameter& parameter) {
  return fmt::format("{}", fmt::join(parameter.choices, " "));
}

std::string bash_offer(const Parameter& parameter) {
  return parameter.takes_file ? "FILE" : "'" + choices_of(parameter) + "'";
}

std::string bash_case(const CommandOutline& command) {
  std::string options;
  std::string values;
  std::string operands;
  for (const Parameter& option : command.options) {
    options += " " + option.names.back();
    if (!option.takes_value) continue;
    for (const std::string& name : option.names)
      values += fmt::format(" [{}]={}", name, bash_offer(option));
  }
  for (const Parameter& operand : command.operands) operands += " " + bash_offer(operand);
  const bool repeats = !command.operands.empty() && command.operands.back().repeats;
  return fmt::format("    {}) options='--help{}' values=({} ) operands=({} ) more={} ;;\n",
                     command.name, options, values, operands,
                     repeats ? bash_offer(command.operands.back()) : "''");
}

/// The message and the action of an `_arguments` specification.
std::string zsh_offer(const Parameter& parameter, std::string_view message) {
  if (parameter.takes_file) return fmt::format(":{}:_files", message);
  return fmt::format(":{}:{}", message,
                     parameter.choices.empty() ? " " : "(" + choices_of(parameter) + ")");
}

std::string zsh_case(const CommandOutline& command) {
  std::string text = fmt::format("  {}) _arguments -S '--help[Print the help]'", command.name);
  const auto add = [&](const std::string& specification) {
    text += " \\\n    \"" + with_backslashes(specification, "\\\"$`") + '"';
  };
  for (const Parameter& option : command.options) {
    for (const std::string& name : option.names) {
      add(fmt::format("{}{}[{}]{}", option.repeats ? "*" : "", name,
                      with_backslashes(option.description, "\\[]"),
                      option.takes_value ? zsh_offer(option, "value") : ""));
    }
  }
  for (const Parameter& operand : command.operands)
    add((operand.repeats ? "*" : "") + zsh_offer(operand, operand.names.front()));
  return text + " ;;\n";
}

std::string fish_word(std::string_view text) { return "'" + with_backslashes(text, "\\'") + "'"; }

std::string fish_offer(const Parameter& parameter) {
  if (parameter.takes_file) return " -F";
  return parameter.choices.empty() ? "" : " -a " + fish_word(choices_of(parameter));
}

std::string fish_lines(const CommandOutline& command) {
  std::string text = fmt::format("complete -c sluice -n __fish_use_subcommand -a {} -d {}\n",
                                 command.name, fish_word(command.description));
  const std::string start = fmt::format("complete -c sluice -n '__sluice_runs {}'", command.name);
  for (const Parameter& option : command.options) {
    text += start;
    for (const std::string& name : option.names)
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    if (option.takes_value) text += (option.takes_file ? " -r" : " -x") + fish_offer(option);
    text += " -d " + fish_word(option.description) + "\n";
  }
  for (const Parameter& operand : command.operands) {
    if (const std::string offer = fish_offer(operand); !offer.empty()) text += start + offer + "\n";
  }
  return text;
}

std::string for_each_command(const Outline& outline, std::string (*write)(const CommandOutline&)) {
  std::string text;
  for (const CommandOutline& command : outline) text += write(command);
  text.pop_back();
  return text;
}

}  // namespace

std::string bash_completion(const Outline& outline) {
  const auto name = [](const CommandOutline& command) { return command.name + " "; };
  return filled_text("templates/bash", {{"names", for_each_command(outline, name)},
                                        {"commands", for_each_command(outline, bash_case)}});
}

std::string zsh_completion(const Outline& outline) {
  const auto name = [](const CommandOutline& command) {
    return fmt::format("    \"{}:{}\"\n", command.name,
                       with_backslashes(command.description, "\\\"$`"));
  };
  return filled_text("templates/zsh", {{"names", for_each_command(outline, name)},
                                       {"commands", for_each_command(outline, zsh_case)}});
}

std::string fish_completion(const Outline& outline) {
  return filled_text("templates/fish", {{"commands", for_each_command(outline, fish_lines)}});
}

}  // namespace sluice::cli
