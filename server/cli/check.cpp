#include <cstddef>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <sluice/rules.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace sluice::cli {
namespace {

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace

int run(const CheckArguments& arguments) {
  const Rules rules = read_rules(arguments.rules);
  print_line("{}: OK, {}", arguments.rules, counted(rules.policies.size(), "policy", "policies"));
  for (const auto& [field, address] : listeners_of(rules))
    print_line("  listens on {}{}", address, field == "listen" ? "" : " (" + field + ")");
  if (rules.upstream) print_line("  forwards to {}", rules.upstream->url);
  for (const auto& [name, policy] : rules.policies) {
    print_line("  {}: {}{}{}", name, counted(policy.limits.size(), "limit", "limits"),
               policy.match.empty() ? "" : " on ", fmt::join(policy.match, ", "));
  }
  if (rules.store && !rules.store->redis.empty()) {
    print_line(
        "An edit on Redis may be in force in place of these policies; see sluice rules {} show",
        arguments.rules);
  }
  return 0;
}

}  // namespace sluice::cli
