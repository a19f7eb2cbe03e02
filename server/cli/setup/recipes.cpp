#include "cli/setup/recipes.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/setup/texts.hpp"
#include "text/ascii.hpp"
#include "text/json.hpp"

namespace sluice::cli {
namespace {

using Words = std::vector<std::string>;

constexpr auto usual_paths = std::to_array<std::string_view>(
    {"/login", "/register", "/sms/send", "/orders", "/partner/callback"});
static_assert(usual_paths.size() == recipe_names.size());

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) {
    return detail::is_letter(c) || detail::is_digit(c) || static_cast<unsigned char>(c) >= 0x80 ||
           punctuation.find(c) != std::string_view::npos;
  });
}

/// Quoted, unless YAML reads it as this text both in a block and in a list.
std::string yaml_text(std::string_view text) {
  if (!text.empty() && has_only(text.substr(0, 1), "") && has_only(text, "./:_- ") &&
      has_only(text.substr(text.size() - 1), "/") && text.find(": ") == std::string_view::npos) {
    return std::string(text);
  }
  std::string quoted = "\"";
  detail::append_json_text(quoted, text);
  return quoted + '"';
}

std::string yaml_items(const Words& items) {
  Words texts(items.size());
  std::ranges::transform(items, texts.begin(), yaml_text);
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string parameter_name(std::string_view option, const std::string& name) {
  if (!name.empty() && has_only(name, "._-")) return name;
  throw UsageError(
      fmt::format("{} is not a parameter's name; give one such as mobile or user.email", option));
}

Words proxies_of(const Words& behind) {
  if (behind.empty()) {
    throw UsageError(
        "say what stands in front of Sluice, since a wrong guess would either count all clients "
        "as one or let them pick their address: --behind none if clients connect directly, "
        "--behind local for a proxy such as nginx on this machine, or the proxies' addresses, as "
        "in --behind 10.0.0.5,10.0.1.0/24");
  }
  if (behind == Words{"none"}) return {};
  Words proxies;
  for (const std::string& word : behind) {
    if (word == "none") throw UsageError("--behind none cannot go with a proxy; give one of them");
    if (word.ends_with("/0")) {
      throw UsageError(fmt::format(
          "--behind {} would let every client pick its address; give the proxies' own", word));
    }
    const Words addresses = word == "local" ? Words{"127.0.0.1", "::1"} : Words{word};
    proxies.insert(proxies.end(), addresses.begin(), addresses.end());
  }
  return proxies;
}

/// The patterns of each chosen recipe, by its place in `recipe_names`.
std::map<std::size_t, Words> chosen_recipes(const Words& given) {
  std::map<std::size_t, Words> chosen;
  for (const std::string& word :
       given.empty() ? Words(recipe_names.begin(), recipe_names.end()) : given) {
    std::string_view path = word;
    const std::string_view name = detail::take_until(path, '=');
    const std::size_t recipe = std::ranges::find(recipe_names, name) - recipe_names.begin();
    if (recipe == recipe_names.size()) {
      throw UsageError(fmt::format("there is no recipe '{}'; choose from {}, or name a file by -o",
                                   name, fmt::join(recipe_names, ", ")));
    }
    if (name == word) path = usual_paths.at(recipe);
    chosen[recipe].push_back(fmt::format("{}{}", path.starts_with('/') ? "POST " : "", path));
  }
  return chosen;
}

Blanks common_blanks(const InitArguments& arguments) {
  const std::filesystem::path prefix =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  const Words proxies = proxies_of(arguments.behind);
  const auto is_local = [](const std::string& proxy) {
    return proxy.starts_with("127.") || proxy == "::1";
  };
  const char* const usual_listen = !proxies.empty() && std::ranges::all_of(proxies, is_local)
                                       ? "127.0.0.1:8080"
                                       : "0.0.0.0:8080";
  return {{"schema", prefix / "share/sluice/rules.schema.json"},
          {"listen", yaml_text(arguments.listen.empty() ? usual_listen : arguments.listen)},
          {"upstream", yaml_text(arguments.upstream)},
          {"trusted_proxies", yaml_items(proxies)},
          {"admin", yaml_text(arguments.admin)},
          {"phone_country", yaml_text(arguments.phone_country)},
          {"phone_field", parameter_name("--phone-field", arguments.phone_field)},
          {"account_field", parameter_name("--account-field", arguments.account_field)}};
}

}  // namespace

std::string rules_from_recipes(const InitArguments& arguments,
                               const std::function<std::string(SecretName)>& refer) {
  Blanks blanks = common_blanks(arguments);
  Words settings{filled_text("recipes/start.yaml", blanks)};
  if (!arguments.admin.empty()) {
    blanks["secret"] = refer({"admin.token", "SLUICE_ADMIN_TOKEN"});
    settings.push_back(filled_text("recipes/admin.yaml", blanks));
  }
  Words policies;
  for (const auto& [recipe, patterns] : chosen_recipes(arguments.recipes)) {
    const std::string_view name = recipe_names.at(recipe);
    if (name == "sms" && arguments.phone_country.empty()) {
      throw UsageError(
          "the sms recipe needs the calling code of numbers that are written without one; add "
          "--phone-country, such as 86 or 1, or name only the other recipes");
    }
    if (name == "callback") blanks["secret"] = refer({"partner.secret", "PARTNER_SECRET"});
    blanks["match"] =
        patterns.size() == 1 ? yaml_items(patterns) : "[" + yaml_items(patterns) + "]";
    // A recipe is the settings that it needs, and then its policies.
    constexpr std::string_view heading = "policies:\n";
    const std::string text = filled_text(fmt::format("recipes/{}.yaml", name), blanks);
    const std::size_t split = text.find(heading);
    if (split != 0) settings.push_back(text.substr(0, split));
    policies.push_back(text.substr(split + heading.size()));
  }
  return fmt::format("{}\npolicies:\n{}", fmt::join(settings, "\n"), fmt::join(policies, "\n"));
}

}  // namespace sluice::cli
