#include <system_error>

#include <fmt/format.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

#include "rules/validate.hpp"
#include "rules/yaml/document.hpp"
#include "rules/yaml/sections.hpp"
#include "text/file.hpp"
#include "text/printable.hpp"

namespace sluice::detail::yaml {

void read(const Value& value, Timeouts& out) {
  read_fields(value, {
                         {"header", out.header},
                         {"body", out.body},
                         {"idle", out.idle},
                         {"drain", out.drain},
                     });
}

void read(const Value& value, Rules& out) {
  read_fields(value, {
                         {"listen", out.listen},
                         {"tls", out.tls},
                         {"upstream", out.upstream},
                         {"trusted_proxies", out.trusted_proxies},
                         {"client_ip_header", out.client_ip_header},
                         {"phone_country", out.phone_country},
                         {"max_body", out.max_body, read_size},
                         {"store", out.store},
                         {"user", out.user},
                         {"apps", out.apps},
                         {"refusal", out.refusal},
                         {"quota_headers", out.quota_headers},
                         {"cors_origins", out.cors_origins},
                         {"timeouts", out.timeouts},
                         {"admin", out.admin},
                         {"gateway", out.gateway},
                         {"token_service", out.token_service},
                         {"decision_log", out.decision_log},
                         {"policies", out.policies},
                     });
}

namespace {

Rules checked_rules(const Document& document, const std::filesystem::path& directory,
                    const RulesContext& context) {
  Rules rules;
  read(Value(document.root(), directory), rules);
  try {
    validate(rules, context);
  } catch (const ConfigError& error) {
    throw Mistake{document.line_of(error.where()), error.what()};
  }
  return rules;
}

}  // namespace
}  // namespace sluice::detail::yaml

namespace sluice {

Rules parse_rules(std::string_view yaml, const std::filesystem::path& file,
                  const RulesContext& context) {
  try {
    return detail::yaml::checked_rules(detail::yaml::Document(yaml), file.parent_path(), context);
  } catch (const detail::yaml::Mistake& mistake) {
    throw ConfigError(fmt::format("{}:{}", file.string(), mistake.line),
                      detail::printable(mistake.problem));
  }
}

Rules read_rules(const std::filesystem::path& file, const RulesContext& context) {
  std::string text;
  try {
    text = detail::read_file(file, detail::yaml::Document::max_bytes + 1);
  } catch (const std::system_error& error) {
    throw ConfigError(file.string(),
                      fmt::format("cannot read the rule file ({}); check its path and permissions",
                                  error.code().message()));
  }
  return parse_rules(text, file, context);
}

}  // namespace sluice
