#include "cli/admin/target.hpp"

#include <sluice/error.hpp>

#include "cli/commands.hpp"
#include "rules/field_check.hpp"
#include "rules/rule_file.hpp"

namespace sluice::cli {

AdminTarget find_admin(const AdminArguments& arguments) {
  const std::optional<Admin> admin =
      detail::read_rules_for(detail::Purpose::admin, arguments.rules).admin;
  if (!admin) {
    throw ConfigError(
        arguments.rules,
        "has no admin section, which this command goes through; add admin: { listen: "
        "127.0.0.1:9090, token: { env: SLUICE_ADMIN_TOKEN } } and restart sluice serve");
  }
  HostPort address = detail::within("--address", [&] {
    return listen_address(arguments.address.empty() ? admin->listen : arguments.address);
  });
  if (address.port == 0)
    throw UsageError(
        "the admin port is chosen at each start; give the one in the log with --address");
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return {address, *admin};
}

}  // namespace sluice::cli
