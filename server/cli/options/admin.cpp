#include "cli/admin/commands.hpp"
#include "cli/options/command_line.hpp"

namespace sluice::cli {
namespace {

template <class Arguments>
CommandLine::Command<Arguments> add_through_admin(CommandLine& line, const std::string& name,
                                                  const std::string& description) {
  const auto command = line.add_on_rules<Arguments>(name, description);
  command.options.add_option("--address", command.arguments.address,
                             "HOST:PORT of the admin API (default: the rule file's admin.listen)");
  command.options.add_flag("--json", command.arguments.json, "Print the admin API's reply");
  return command;
}

CommandLine::Command<CallerArguments> add_on_caller(CommandLine& line, const std::string& name,
                                                    const std::string& description,
                                                    CallerArguments::Deed deed) {
  const auto [options, caller] = add_through_admin<CallerArguments>(line, name, description);
  caller.deed = deed;
  options.add_option("FIELDS", caller.words,
                     "The caller, as FIELD=VALUE: param.mobile=13800000000 ip=203.0.113.5 user=42");
  options.add_option("--policy", caller.policy, "Only this policy");
  if (deed != CallerArguments::Deed::inspect) {
    options.add_flag("--related", caller.related,
                     "Also the much-refused keys that have these fields and others");
  }
  return {options, caller};
}

void add_caller_commands(CommandLine& line) {
  using enum CallerArguments::Deed;
  add_on_caller(line, "inspect", "Show a caller's limits, bans and claims, and spend nothing",
                inspect);
  const auto clearing = add_on_caller(line, "reset", "Unblock a caller on every node", reset);
  clearing.options.add_flag("--shared", clearing.arguments.shared,
                            "Also the counts of everybody, such as global, in the one --policy");
  const auto banning = add_on_caller(line, "ban", "Refuse a caller for a while on every node", ban);
  banning.options.add_option("--for", banning.arguments.duration, "How long")
      ->capture_default_str();
}

void add_locks(CommandLine& line) {
  const auto [options, locks] = add_through_admin<LocksArguments>(
      line, "locks", "List the locks that are held, or force one");
  CLI::Option* force = options.add_option("--force", locks.force, "Take this KEY from its holder");
  options.add_option("--holding", locks.holding, "Only from this holding, as --json lists it")
      ->needs(force);
}

void add_live_rules(CommandLine& line) {
  const auto [options, rules] = add_through_admin<RulesArguments>(
      line, "rules", "Show, edit or roll back the policies in force");
  options.footer(
      "show                Print the policies in force\n"
      "check FILE          Check policies, written as show prints them; - is standard input\n"
      "apply FILE          Put them in force, on every node\n"
      "history             List the last versions\n"
      "rollback [VERSION]  Go back to a version (default: the one before)\n"
      "reload              Have the node read its rule file again\n"
      "nodes               List the nodes, with the version that each runs");
  options.add_option("ACTION", rules.action, "What to do")
      ->check(CLI::IsMember({"show", "check", "apply", "history", "rollback", "reload", "nodes"}))
      ->capture_default_str();
  options.add_option("FILE_OR_VERSION", rules.operand, "For check, apply and rollback");
  options.add_option("--expect", rules.expect, "Change nothing unless this version is in force");
  options.add_option("--note", rules.note, "Why, for the history");
}

}  // namespace

void add_admin_commands(CommandLine& line) {
  add_caller_commands(line);
  add_locks(line);
  add_live_rules(line);
}

}  // namespace sluice::cli
