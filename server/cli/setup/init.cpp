#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/setup/recipes.hpp"
#include "key/random_id.hpp"
#include "live/file_writing.hpp"
#include "net/descriptor.hpp"
#include "text/file.hpp"

namespace sluice::cli {
namespace {

namespace fs = std::filesystem;

std::string new_secret() {
  return detail::random_id() + detail::random_id() + detail::random_id() + detail::random_id();
}

std::string file_reference(SecretName secret) { return fmt::format("{{ file: {} }}", secret.file); }

/// Root gives the file to the folder's owner, so that a service can read what is put in its own.
void create_file(const fs::path& file, std::string_view bytes, mode_t mode) {
  const std::string doing = "writing " + file.string();
  const server::Descriptor descriptor(server::checked(
      open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), doing.c_str()));
  struct stat folder{};
  if (geteuid() == 0 && stat(absolute(file).parent_path().c_str(), &folder) == 0)
    std::ignore = fchown(descriptor.get(), folder.st_uid, folder.st_gid);
  if (dprintf(descriptor.get(), "%.*s", static_cast<int>(bytes.size()), bytes.data()) < 0) {
    const std::error_code error(errno, std::generic_category());
    unlink(file.c_str());
    throw std::system_error(error, doing);
  }
}

Rules parse_draft(const std::string& text, const fs::path& file) {
  try {
    return parse_rules(text, file, {.serving = true});
  } catch (const ConfigError& error) {
    throw UsageError("the arguments make a bad rule file, so none is written: " + error.problem());
  }
}

int print_rules(const InitArguments& arguments) {
  (void)parse_draft(rules_from_recipes(arguments, [](SecretName) { return new_secret(); }),
                    "rules");
  fmt::print("{}", rules_from_recipes(arguments, [](SecretName secret) {
               return fmt::format("{{ env: {} }}", secret.variable);
             }));
  return 0;
}

}  // namespace

int run(const InitArguments& arguments) {
  if (arguments.output == "-") return print_rules(arguments);
  const fs::path file = arguments.output;
  const bool replaces = exists(symlink_status(file));
  if (is_directory(file))
    throw UsageError(fmt::format("{} is a folder; name a file in it", file.string()));
  if (replaces && !arguments.force) {
    throw UsageError(
        fmt::format("{} exists; name another file by -o, or replace it by --force", file.string()));
  }

  // Nothing is written until a draft has passed. A secret that exists may be in use, so it stays.
  std::vector<fs::path> missing_secrets;
  const auto refer_in_draft = [&](SecretName secret) {
    const fs::path path = file.parent_path() / secret.file;
    if (exists(path)) return file_reference(secret);
    missing_secrets.push_back(path);
    return new_secret();
  };
  const Rules rules = parse_draft(rules_from_recipes(arguments, refer_in_draft), file);

  for (const fs::path& path : missing_secrets) {
    create_file(path, new_secret() + '\n', 0600);
    print_line("Wrote a new secret to {}. Keep it out of version control.", path.string());
  }
  const std::string text = rules_from_recipes(arguments, file_reference);
  if (!replaces) {
    create_file(file, text, 0666);
  } else if (!server::rewrite_file(file, detail::read_file(file, file_size(file)), text)) {
    throw std::runtime_error(file.string() + " was changed meanwhile, and is left as it is");
  }
  print_line("Wrote {}, which listens on {} and forwards to {}:", file.string(), rules.listen,
             arguments.upstream);
  for (const auto& [name, policy] : rules.policies)
    print_line("  {} on {}", name, fmt::join(policy.match, ", "));
  print_line("Hold its paths and parameters to your application's, then: sluice serve {}",
             file.string());
  return 0;
}

}  // namespace sluice::cli
