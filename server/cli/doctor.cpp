#include <array>
#include <cstddef>
#include <string_view>

#include <sluice/rules.hpp>
#include <sluice/store.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "rules/rule_file.hpp"

namespace sluice::cli {

int run(const DoctorArguments& arguments) {
  constexpr std::array<std::string_view, 3> labels{"ok", "warning", "FAULT"};
  int status = 0;
  for (const Finding& finding :
       diagnose(detail::read_rules_for(detail::Purpose::store, arguments.rules)
                    .store.value_or(StoreOptions{}))) {
    print_line("{:8}{}: {}", labels.at(static_cast<std::size_t>(finding.level)), finding.check,
               finding.detail);
    if (!finding.remedy.empty()) print_line("{:8}to fix: {}", "", finding.remedy);
    if (finding.level == Finding::Level::fault) status = 1;
  }
  return status;
}

}  // namespace sluice::cli
