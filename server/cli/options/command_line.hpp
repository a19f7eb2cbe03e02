#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <CLI/CLI.hpp>

namespace sluice::cli {

/// The commands and their options. Each file of this folder adds those of one topic.
class CommandLine {
 public:
  template <class Arguments>
  struct Command {
    CLI::App& options;
    /// Filled by the options, and then given to `run`. It lives as long as the command line.
    Arguments& arguments;
  };

  CommandLine(int argc, char** argv);

  template <class Arguments>
  Command<Arguments> add(const std::string& name, const std::string& description) {
    CLI::App& options = *app_.add_subcommand(name, description);
    auto arguments = std::make_shared<Arguments>();
    options.callback([this, arguments] { status_ = run(*arguments); });
    return {options, *arguments};
  }

  /// A command whose first argument is the rule file.
  template <class Arguments>
  Command<Arguments> add_on_rules(const std::string& name, const std::string& description) {
    const Command<Arguments> command = add<Arguments>(name, description);
    command.options.add_option("RULES", command.arguments.rules, "The rule file")->required();
    return command;
  }

  /// If `command` is the one being run, takes what follows `--` away from CLI11, which would split
  /// a word such as "[a,b]".
  std::vector<std::string> take_trailing_words(std::string_view command);

  /// Runs the command, and returns the exit status.
  int execute();

 private:
  int argc_;
  char** argv_;
  CLI::App app_{"Sluice protects the sensitive endpoints of a service.", "sluice"};
  int status_ = 0;
};

void add_rule_commands(CommandLine& line);
void add_request_commands(CommandLine& line);
void add_store_commands(CommandLine& line);
void add_admin_commands(CommandLine& line);
void add_replay_command(CommandLine& line);
void add_setup_commands(CommandLine& line);

}  // namespace sluice::cli
