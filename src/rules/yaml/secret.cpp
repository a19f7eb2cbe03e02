#include <algorithm>
#include <cstdlib>
#include <system_error>

#include <fmt/format.h>

#include "rules/rule_file.hpp"
#include "rules/yaml/sections.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"

namespace sluice::detail::yaml {
namespace {

constexpr std::size_t max_secret_bytes = 64 << 10;

std::string from_environment(const Value& value, const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Sluice never changes the environment.
  const char* const secret = std::getenv(name.c_str());
  if (secret != nullptr && *secret != '\0') return secret;
  // Anything else may be the secret itself, put here by mistake.
  const bool is_name = std::ranges::all_of(
      name, [](char c) { return (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_'; });
  value.fail(fmt::format("the environment variable {} is not set or is empty; export it",
                         is_name ? name : "named here"));
}

std::string from_file(const Value& value, const std::string& name) {
  const std::filesystem::path path = value.directory() / name;
  std::string secret;
  try {
    secret = read_file(path, max_secret_bytes + 1);
  } catch (const std::system_error& error) {
    value.fail(fmt::format("cannot read {} ({}); give a readable file, relative to the rule file",
                           path.string(), error.code().message()));
  }
  if (secret.size() > max_secret_bytes) {
    value.fail(
        fmt::format("{} is over 64KiB; give the file that holds only the secret", path.string()));
  }
  // What editors add around the text.
  if (secret.starts_with("\uFEFF")) secret.erase(0, 3);
  while (secret.ends_with('\n') || secret.ends_with('\r')) secret.pop_back();
  if (secret.empty()) value.fail(fmt::format("{} is empty; put the secret in it", path.string()));
  return secret;
}

}  // namespace

void read_secret(const Value& value, std::string& out) {
  if (!value.is_map()) {
    out = value.text("text in quotes, { env: NAME } or { file: PATH }");
    if (out.starts_with("${") && out.ends_with('}')) {
      value.fail("${...} is not expanded, and would itself be the secret; write { env: NAME }");
    }
    return;
  }
  std::string env;
  std::string file;
  read_fields(value, {{"env", env}, {"file", file}});
  if (env.empty() == file.empty()) value.fail("needs one source; give either env or file");
  try {
    out = env.empty() ? from_file(value, file) : from_environment(value, env);
  } catch (const Mistake&) {
    if (!value.do_without()) throw;
    out = stand_in_secret;
  }
}

}  // namespace sluice::detail::yaml
