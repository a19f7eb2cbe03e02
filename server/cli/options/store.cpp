#include "cli/commands.hpp"
#include "cli/options/command_line.hpp"

namespace sluice::cli {
namespace {

void add_lock(CommandLine& line) {
  const auto [options, lock] =
      line.add_on_rules<LockArguments>("lock", "Run a command on one node at a time");
  lock.command = line.take_trailing_words("lock");
  options.footer("The command comes last: sluice lock RULES NAME [OPTIONS] -- COMMAND...");
  options.add_option("NAME", lock.name, "The lock's name")->required();
  options.add_option("--value", lock.values, "What is locked; one for each field of its key")
      ->allow_extra_args(false);
  options.add_option("--wait", lock.wait, "How long to wait for it")->capture_default_str();
  options.add_option("--at-least", lock.at_least,
                     "The shortest that it is held (default: 5s, or 0s with --wait)");
  options.add_option("--max-hold", lock.max_hold, "The longest that it is held")
      ->capture_default_str();
  options.add_option("--lease", lock.lease, "How long it outlives a crash")->capture_default_str();
  options.add_option("--naming", lock.naming,
                     "sluice, lock4j or redisson (default: as in the rules, or sluice)");
}

void add_deferred(CommandLine& line) {
  const auto [options, deferred] = line.add_on_rules<DeferredArguments>(
      "deferred", "List deferred requests, or retry or drop one");
  CLI::Option* retry =
      options.add_option("--retry", deferred.retry, "Queue this id again, if it is set aside");
  options.add_option("--drop", deferred.drop, "Delete this id, if it is queued or set aside")
      ->excludes(retry);
}

}  // namespace

void add_store_commands(CommandLine& line) {
  add_lock(line);
  add_deferred(line);
  line.add_on_rules<DoctorArguments>("doctor", "Check the store, and say what to change");
}

}  // namespace sluice::cli
