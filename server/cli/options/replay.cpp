#include "cli/options/command_line.hpp"
#include "cli/replay/arguments.hpp"

namespace sluice::cli {

void add_replay_command(CommandLine& line) {
  const auto [options, replay] = line.add_on_rules<ReplayArguments>(
      "replay", "Run access logs through the rules, and suggest thresholds");
  options.add_option("LOG", replay.logs,
                     "Common, combined or JSON logs, plain or gzipped, in any order; - or none "
                     "for standard input");
  options.add_flag("--json", replay.json, "Print JSON in place of the table");
  options.add_option("--html", replay.html, "Also write a page with plots")->type_name("FILE.html");
  options.add_option("--top", replay.top, "How many callers to list for each limit")
      ->check(CLI::Range(0, 1'000'000'000))
      ->capture_default_str();
  options.add_flag("--users-logged", replay.users_logged,
                   "The log names every signed-in user, so a line without one is anonymous");
}

}  // namespace sluice::cli
