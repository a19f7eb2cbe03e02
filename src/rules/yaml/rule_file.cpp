#include <cstdlib>
#include <system_error>

#include <fmt/format.h>
#include <sluice/error.hpp>
#include <sluice/rules.hpp>

#include "rules/rule_file.hpp"
#include "rules/validate.hpp"
#include "rules/yaml/document.hpp"
#include "rules/yaml/sections.hpp"
#include "signature/format.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"
#include "text/printable.hpp"
#include "text/sha256.hpp"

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

std::filesystem::path state_directory() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Sluice sets none.
    return std::string(value != nullptr ? value : "");
  };
  // systemd may list several.
  const std::string service = variable("STATE_DIRECTORY");
  if (!service.empty()) return service.substr(0, service.find(':'));
  const std::filesystem::path base = variable("XDG_STATE_HOME");
  if (base.is_absolute()) return base / "sluice";
  const std::filesystem::path home = variable("HOME");
  return home.is_absolute() ? home / ".local/state/sluice" : "/var/lib/sluice";
}

/// Links are not followed, as a deployment may point them elsewhere at each release.
void give_state_file(Rules& rules, const std::filesystem::path& rule_file) {
  StoreOptions& store = rules.store ? *rules.store : rules.store.emplace();
  if (!store.redis.empty() || store.file) return;
  // What `parse_rules` calls text that came from no file.
  if (rule_file == "rules" && !exists(rule_file)) return;
  const Digest digest = Sha256().add(absolute(rule_file).lexically_normal().string()).finish();
  store.file = state_directory() / fmt::format("{}-{}.state", rule_file.stem().string(),
                                               encode_hex(bytes_of(digest).substr(0, 8)));
}

bool is_needed_for(Purpose purpose, std::string_view field) {
  if (purpose == Purpose::rehearsal) return false;
  if (purpose == Purpose::admin) return field == "admin.token" || field == "admin.tls.cert_file";
  const std::string_view section = take_until(field, '.');
  if (purpose == Purpose::store) return section == "store";
  return section != "tls" && section != "admin" && section != "gateway" &&
         section != "token_service" && section != "decision_log";
}

/// Without the files that the validator would open, and with stand-ins of the form that it expects.
Rules without_credentials(Rules rules) {
  if (rules.store && !rules.store->redis.empty()) rules.store = {.redis = "redis://stand-in"};
  if (rules.user && rules.user->jwt && rules.user->jwt->public_key == stand_in_secret)
    rules.user->jwt->secret = std::exchange(rules.user->jwt->public_key, {});
  if (rules.upstream) rules.upstream->ca_file.clear();
  for (auto& [name, policy] : rules.policies) {
    if (policy.upstream) policy.upstream->ca_file.clear();
  }
  return without_listeners_tls(std::move(rules));
}

/// What can be checked with only the secrets and files that are needed.
Rules part_for(Purpose purpose, const Rules& rules) {
  if (purpose == Purpose::store) return {.store = rules.store};
  return without_listeners_tls(purpose == Purpose::admin ? Rules{.admin = rules.admin} : rules);
}

Rules checked_rules(const Document& document, const std::filesystem::path& file,
                    const RulesContext& context, std::optional<Purpose> purpose) {
  Rules rules;
  const std::filesystem::path directory = file.parent_path();
  Shortage shortage{
      [&](std::string_view field) { return !purpose || is_needed_for(*purpose, field); }};
  read(Value(document.root(), directory, &shortage), rules);
  if (purpose == Purpose::rehearsal) rules = without_credentials(std::move(rules));
  try {
    if (purpose && shortage.has_occurred) {
      validate(part_for(*purpose, rules), context);
    } else {
      validate(rules, context);
    }
  } catch (const ConfigError& error) {
    throw Mistake{document.line_of(error.where()), error.what()};
  }
  if (context.serving) give_state_file(rules, file);
  return rules;
}

Rules rules_in(std::string_view text, const std::filesystem::path& file,
               const RulesContext& context, std::optional<Purpose> purpose = {}) {
  try {
    return checked_rules(Document(text), file, context, purpose);
  } catch (const Mistake& mistake) {
    throw ConfigError(fmt::format("{}:{}", file.string(), mistake.line),
                      printable(mistake.problem));
  }
}

}  // namespace
}  // namespace sluice::detail::yaml

namespace sluice {

std::string detail::read_rule_bytes(const std::filesystem::path& file) {
  try {
    return read_file(file, yaml::Document::max_bytes + 1);
  } catch (const std::system_error& error) {
    throw ConfigError(file.string(),
                      fmt::format("cannot read the rule file ({}); check its path and permissions",
                                  error.code().message()));
  }
}

Rules parse_rules(std::string_view yaml, const std::filesystem::path& file,
                  const RulesContext& context) {
  return detail::yaml::rules_in(yaml, file, context);
}

Rules read_rules(const std::filesystem::path& file, const RulesContext& context) {
  return parse_rules(detail::read_rule_bytes(file), file, context);
}

Rules detail::read_rules_for(Purpose purpose, const std::filesystem::path& file) {
  return yaml::rules_in(read_rule_bytes(file), file, {}, purpose);
}

Rules detail::without_listeners_tls(Rules rules) {
  rules.tls.reset();
  if (rules.admin) rules.admin->tls.reset();
  if (rules.gateway) rules.gateway->tls.reset();
  if (rules.token_service) rules.token_service->tls.reset();
  return rules;
}

}  // namespace sluice
