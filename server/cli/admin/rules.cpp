#include <unistd.h>

#include <cstdio>
#include <system_error>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "cli/admin/wording.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "live/live_rules.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"

namespace sluice::cli {
namespace {

std::string standing_of(const Json& rules) {
  std::string text = fmt::format("Version {} is in force, from {}", plain_text(rules.at("version")),
                                 rules.at("source") == "file" ? "the file" : "an edit");
  if (rules.at("version") != rules.at("file_version"))
    text += fmt::format(", until the file's policies ({}) change",
                        plain_text(rules.at("file_version")));
  text += ".";
  if (!rules.at("failure").is_null()) text += " Not in force: " + plain_text(rules.at("failure"));
  return text;
}

void print_standing(const Json& rules) { print_line("{}", standing_of(rules)); }

/// Only the text goes to the output, so that it can be saved, edited and applied.
void print_policies(const Json& rules) {
  fmt::print(stderr, "{}\n", detail::printable(standing_of(rules)));
  const std::string policies = rules.at("policies");
  if (isatty(STDOUT_FILENO) == 0) return fmt::print("{}", policies);
  for (std::string_view rest = policies; !rest.empty();)
    print_line("{}", detail::take_until(rest, '\n'));
}

void print_history(const Json& history) {
  std::vector<Row> rows;
  for (const Json& revision : history.at("revisions")) {
    rows.push_back({revision.at("version"), date_text(revision.at("time")), revision.at("source"),
                    revision.at("note")});
  }
  print_table({"VERSION", "SINCE", "SOURCE", "NOTE"}, std::move(rows));
}

void print_nodes(const Json& fleet) {
  std::vector<Row> rows;
  for (const Json& node : fleet.at("nodes")) {
    rows.push_back({node.at("host"), plain_text(node.at("pid")), node.at("rules_version"),
                    node.at("sluice_version"), date_text(node.at("started")),
                    plain_text(node.at("error"))});
  }
  print_table({"HOST", "PID", "RULES", "SLUICE", "STARTED", "ERROR"}, std::move(rows));
}

std::string policies_in(const std::string& file) {
  if (file.empty()) throw UsageError("give the file with the policies, or - for standard input");
  std::string text;
  try {
    text = detail::read_file(file == "-" ? "/dev/stdin" : file,
                             server::LiveRules::max_policies_bytes + 4);
  } catch (const std::system_error& error) {
    throw ConfigError(file,
                      fmt::format("cannot be read ({}); check its path", error.code().message()));
  }
  if (text.size() > server::LiveRules::max_policies_bytes)
    throw ConfigError(file, "is over 1MiB; put policies as long as that in the rule file");
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  // Such as the empty output of a command that failed.
  if (text.find_first_not_of(" \t\r\n") == std::string::npos)
    throw ConfigError(file, "is empty, which would lift every policy; write {} if that is meant");
  if (("\n" + text).find("\npolicies:") != std::string::npos)
    throw ConfigError(file,
                      "has a line policies:; give only what stands under it, as show prints it");
  return text;
}

/// Throws `ConfigError` at the mistake's line.
Json check_policies(const AdminTarget& target, const std::string& file,
                    const std::string& policies) {
  Json verdict = call_admin(target, "POST", "/api/rules/check", {{"policies", policies}});
  if (verdict.at("valid")) return verdict;
  const Json& line = verdict.at("line");
  throw ConfigError(line.is_null() ? file : file + ":" + line.dump(), verdict.at("problem"));
}

Json change_from(const RulesArguments& arguments, const Json& in_force) {
  return {{"expected_version",
           arguments.expect.empty() ? in_force.at("version") : Json(arguments.expect)},
          {"note", arguments.note}};
}

Json apply_policies(const AdminTarget& target, const RulesArguments& arguments) {
  const std::string policies = policies_in(arguments.operand);
  check_policies(target, arguments.operand, policies);
  Json change = change_from(arguments, call_admin(target, "GET", "/api/rules"));
  change["policies"] = policies;
  return call_admin(target, "PUT", "/api/rules", change);
}

Json roll_back(const AdminTarget& target, const RulesArguments& arguments) {
  const Json revisions = call_admin(target, "GET", "/api/rules/history").at("revisions");
  Json change = change_from(arguments, revisions.at(0));
  std::string version = arguments.operand;
  for (const Json& revision : revisions) {
    if (version.empty() && revision.at("version") != revisions.at(0).at("version"))
      version = revision.at("version");
  }
  if (version.empty()) throw std::runtime_error("the history has no earlier version to go back to");
  change["version"] = version;
  return call_admin(target, "POST", "/api/rules/rollback", change);
}

}  // namespace

int run(const RulesArguments& arguments) {
  const AdminTarget target = find_admin(arguments);
  const std::string& action = arguments.action;
  const auto print = [&](const Json& answer, void (*for_people)(const Json&)) {
    (arguments.json ? print_json : for_people)(answer);
    return 0;
  };
  if (action == "apply") return print(apply_policies(target, arguments), print_standing);
  if (action == "rollback") return print(roll_back(target, arguments), print_standing);
  if (action == "check") {
    return print(check_policies(target, arguments.operand, policies_in(arguments.operand)),
                 [](const Json& /*verdict*/) { print_line("These policies can be applied."); });
  }
  if (!arguments.operand.empty()) throw UsageError(action + " takes no file or version");
  if (action == "reload")
    return print(call_admin(target, "POST", "/api/rules/reload"), print_standing);
  if (action == "history")
    return print(call_admin(target, "GET", "/api/rules/history"), print_history);
  if (action == "nodes") return print(call_admin(target, "GET", "/api/nodes"), print_nodes);
  return print(call_admin(target, "GET", "/api/rules"), print_policies);
}

}  // namespace sluice::cli
