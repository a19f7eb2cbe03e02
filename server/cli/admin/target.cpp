#include "cli/admin/target.hpp"

#include <filesystem>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "cli/commands.hpp"
#include "rules/field_check.hpp"
#include "rules/validate.hpp"
#include "rules/yaml/sections.hpp"
#include "text/file.hpp"

namespace sluice::cli {
namespace {

namespace yaml = detail::yaml;

/// Whether it is this shell that lacks something, and not the file.
bool is_for_want_of_a_secret(const ConfigError& error) {
  const std::string& problem = error.problem();
  return problem.find("the environment variable ") != std::string::npos ||
         problem.find(": cannot read ") != std::string::npos;
}

Rules admin_section_of(const std::filesystem::path& file) {
  Rules rules;
  try {
    const yaml::Document document(detail::read_file(file, yaml::Document::max_bytes));
    const std::filesystem::path directory = file.parent_path();
    const yaml::Value root(document.root(), directory);
    for (const yaml::TreeNode::Member& member : document.root().members) {
      if (member.name->text == "admin")
        yaml::read(yaml::Value(root, member), rules.admin.emplace());
    }
  } catch (const yaml::Mistake& mistake) {
    throw ConfigError(fmt::format("{}:{}", file.string(), mistake.line), mistake.problem);
  }
  detail::validate_listeners(rules);
  return rules;
}

Rules rules_for_admin(const std::filesystem::path& file) {
  try {
    return read_rules(file);
  } catch (const ConfigError& error) {
    if (!is_for_want_of_a_secret(error)) throw;
    return admin_section_of(file);
  }
}

}  // namespace

AdminTarget find_admin(const AdminArguments& arguments) {
  const std::optional<Admin> admin = rules_for_admin(arguments.rules).admin;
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
