#pragma once

#include <sluice/listeners.hpp>
#include <sluice/rules.hpp>

#include "cli/admin/commands.hpp"

namespace sluice::cli {

/// A running node's admin API.
struct AdminTarget {
  HostPort address;
  Admin admin;
};

/// From the rule file, of whose secrets it needs only the token. Throws `ConfigError` or
/// `UsageError`.
[[nodiscard]] AdminTarget find_admin(const AdminArguments& arguments);

}  // namespace sluice::cli
