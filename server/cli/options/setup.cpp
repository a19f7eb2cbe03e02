#include "cli/options/command_line.hpp"

namespace sluice::cli {

void add_setup_commands(CommandLine& /*line*/) {}

}  // namespace sluice::cli
