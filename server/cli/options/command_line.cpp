#include "cli/options/command_line.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>
#include <sluice/version.hpp>

#include "cli/commands.hpp"

namespace sluice::cli {

CommandLine::CommandLine(int argc, char** argv) : argc_(argc), argv_(argv) {
  app_.set_version_flag("--version", fmt::format("sluice {}", version()));
  app_.require_subcommand(0, 1);
  add_rule_commands(*this);
  add_request_commands(*this);
  add_replay_command(*this);
  add_admin_commands(*this);
  add_store_commands(*this);
  add_setup_commands(*this);
}

std::vector<std::string> CommandLine::take_trailing_words(std::string_view command) {
  if (argc_ < 2 || argv_[1] != command) return {};
  char** const end = argv_ + argc_;
  char** const mark = std::find(argv_, end, std::string_view("--"));
  argc_ = static_cast<int>(mark - argv_);
  return {mark == end ? end : mark + 1, end};
}

int CommandLine::execute() {
  try {
    app_.parse(argc_, argv_);
  } catch (const CLI::ParseError& error) {
    return app_.exit(error) == 0 ? 0 : exit_bad_input;
  }
  if (!app_.get_subcommands().empty()) return status_;
  fmt::print(stderr, "{}", app_.help());
  return exit_bad_input;
}

int run_command_line(int argc, char** argv) { return CommandLine(argc, argv).execute(); }

}  // namespace sluice::cli
