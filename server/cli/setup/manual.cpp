#include <string>
#include <string_view>

#include <fmt/format.h>
#include <sluice/version.hpp>

#include "cli/setup/arguments.hpp"
#include "cli/setup/texts.hpp"

namespace sluice::cli {
namespace {

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    switch (c) {
      case '\\':
        out += "\\e";
        break;
      case '-':
        out += "\\-";
        break;
      case '\'':
        out += "\\(aq";
        break;
      case '\n':
        out += "\n\\&";
        break;
      default:
        out += c;
    }
  }
  return out;
}

std::string man_entry(const Parameter& parameter, std::string_view value) {
  const std::string& fallback = parameter.default_value;
  return fmt::format(
      ".TP\n\\fB{}\\fR{}\n{}{}\n", roff(fmt::format("{}", fmt::join(parameter.names, ", "))), value,
      roff(parameter.description), fallback.empty() ? "" : roff(" (default: " + fallback + ")"));
}

std::string man_section(const CommandOutline& command) {
  std::string usage = command.name;
  std::string entries;
  for (const Parameter& operand : command.operands) {
    const std::string word = operand.names.front() + (operand.repeats ? "..." : "");
    usage += operand.is_required ? " " + word : " [" + word + "]";
    entries += man_entry(operand, "");
  }
  for (const Parameter& option : command.options)
    entries += man_entry(option, option.takes_value ? " \\fIVALUE\\fR" : "");
  if (!command.options.empty()) usage += " [OPTIONS]";
  if (!command.footer.empty()) entries += ".PP\n.nf\n" + roff(command.footer) + "\n.fi\n";
  return fmt::format(".SS sluice {}\n{}.\n{}", roff(usage), roff(command.description), entries);
}

std::string man_page(const Outline& outline) {
  std::string commands;
  for (const CommandOutline& command : outline) commands += man_section(command);
  commands.pop_back();
  return filled_text("templates/man",
                     {{"version", std::string(version())}, {"commands", commands}});
}

}  // namespace

int run(const ManualArguments& arguments) {
  const auto write = arguments.format == "bash"   ? bash_completion
                     : arguments.format == "zsh"  ? zsh_completion
                     : arguments.format == "fish" ? fish_completion
                                                  : man_page;
  fmt::print("{}", write(arguments.outline()));
  return 0;
}

}  // namespace sluice::cli
