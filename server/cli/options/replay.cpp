#include "cli/options/command_line.hpp"

namespace sluice::cli {

void add_replay_command(CommandLine& /*line*/) {}

}  // namespace sluice::cli
