#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>
#include <sluice/rehearsal.hpp>

#include "rules/validate.hpp"
#include "rules/yaml/document.hpp"
#include "rules/yaml/value.hpp"
#include "text/file.hpp"
#include "text/printable.hpp"

namespace sluice {
namespace detail::yaml {

void read(const Value& value, Rules& out);

namespace {

/// Long enough for any secret, and valid base64.
constexpr std::string_view stand_in_secret = "StandsInForASecretThatIsNeverUsedOrEvenRead0";

bool names_secret(std::string_view field) {
  return field == "redis" || field == "public_key" || field == "secrets" ||
         field.ends_with("secret") || field.ends_with("password") || field.ends_with("token");
}

bool is_reference(const TreeNode& node) {
  if (node.members.size() != 1) return false;
  const auto [name, value] = node.members.front();
  return (name->text == "env" || name->text == "file") && value->kind == TreeNode::Kind::text;
}

/// Replaces each `{ env }` or `{ file }` that gives a secret.
void replace_secrets(const TreeNode& node, std::string_view field) {
  if (names_secret(field) && is_reference(node)) {
    // The document owns its nodes as mutable ones, and is this reader's alone.
    const_cast<TreeNode&>(node) = {TreeNode::Kind::text, node.line, std::string(stand_in_secret)};
  }
  for (const TreeNode* item : node.items) replace_secrets(*item, field);
  for (const auto& [name, value] : node.members) replace_secrets(*value, name->text);
}

/// For the two secrets that must have a certain form.
void reshape_stand_ins(Rules& rules) {
  if (rules.store && rules.store->redis == stand_in_secret)
    rules.store = StoreOptions{.redis = "redis://stand-in.invalid"};
  if (rules.user && rules.user->jwt && rules.user->jwt->public_key == stand_in_secret)
    std::swap(rules.user->jwt->public_key, rules.user->jwt->secret);
}

/// Private keys are secrets too, and the validator would open them and their certificates.
void drop_certificates(Rules& rules) {
  rules.tls.reset();
  if (rules.admin) rules.admin->tls.reset();
  if (rules.gateway) rules.gateway->tls.reset();
  if (rules.token_service) rules.token_service->tls.reset();
  if (rules.store) rules.store->ca_file = rules.store->cert_file = rules.store->key_file = "";
  if (rules.upstream) rules.upstream->ca_file.clear();
  for (auto& [name, policy] : rules.policies) {
    if (policy.upstream) policy.upstream->ca_file.clear();
  }
}

Rules rules_without_secrets(const Document& document, const std::filesystem::path& directory) {
  replace_secrets(document.root(), {});
  Rules rules;
  read(Value(document.root(), directory), rules);
  reshape_stand_ins(rules);
  drop_certificates(rules);
  try {
    validate(rules, RulesContext());
    return rules;
  } catch (const ConfigError& error) {
    throw Mistake{document.line_of(error.where()), error.what()};
  }
}

}  // namespace
}  // namespace detail::yaml

Rules read_rules_without_secrets(const std::filesystem::path& file) {
  using detail::yaml::Document;
  try {
    return detail::yaml::rules_without_secrets(
        Document(detail::read_file(file, Document::max_bytes + 1)), file.parent_path());
  } catch (const std::system_error&) {
    // This says why the file cannot be read.
    return read_rules(file);
  } catch (const detail::yaml::Mistake& mistake) {
    throw ConfigError(fmt::format("{}:{}", file.string(), mistake.line),
                      detail::printable(mistake.problem));
  }
}

}  // namespace sluice
