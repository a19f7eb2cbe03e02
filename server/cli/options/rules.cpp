#include "cli/commands.hpp"
#include "cli/options/command_line.hpp"

namespace sluice::cli {

void add_rule_commands(CommandLine& line) {
  const auto [options, serve] = line.add_on_rules<ServeArguments>("serve", "Run the reverse proxy");
  options.add_option("--threads", serve.threads, "Event loops (default: one for each core)")
      ->check(CLI::Range(1, 1024));
  line.add_on_rules<CheckArguments>("check", "Check a rule file, and summarise it");
}

}  // namespace sluice::cli
