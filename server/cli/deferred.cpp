#include <chrono>

#include <sluice/defer.hpp>
#include <sluice/rules.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "rules/rule_file.hpp"

namespace sluice::cli {

int run(const DeferredArguments& arguments) {
  const Rules rules = detail::read_rules_for(detail::Purpose::decisions, arguments.rules);
  bool defers = false;
  for (const auto& [name, policy] : rules.policies) {
    if (!policy.defer) continue;
    defers = true;
    DeferredCalls calls(rules.store.value_or(StoreOptions{}), name, *policy.defer);
    if (arguments.retry || arguments.drop) {
      if (arguments.retry ? !calls.retry(*arguments.retry) : !calls.drop(*arguments.drop)) continue;
      print_line("{}: {}", name, arguments.retry ? "queued again" : "dropped");
      return 0;
    }
    const std::vector<Deferred> listed = calls.list();
    print_line("{}: {} of at most {}", name, listed.size(), policy.defer->max_backlog);
    for (const Deferred& call : listed) {
      print_line("  {}  {:10}  {}s", call.id, to_string(call.state),
                 call.age / std::chrono::seconds(1));
    }
  }
  if (!defers) throw UsageError("no policy of this file has defer");
  if (arguments.retry) throw std::runtime_error("no request of this id is set aside");
  if (arguments.drop) throw std::runtime_error("no request of this id is queued or set aside");
  return 0;
}

}  // namespace sluice::cli
