#include <fmt/format.h>

#include "cli/options/command_line.hpp"
#include "cli/setup/arguments.hpp"

namespace sluice::cli {
namespace {

Parameter parameter_of(const CLI::Option& option) {
  // Such as "FILE", or "TEXT:{show,check}" for one that is checked against a set.
  const std::string type = option.get_type_name();
  Parameter parameter{.description = option.get_description(),
                      .default_value = option.get_default_str(),
                      .takes_value = option.get_items_expected_max() > 0,
                      .is_required = option.get_required(),
                      .repeats = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) parameter.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.names.push_back("--" + name);
  if (option.get_positional()) parameter.names.push_back(option.get_name());
  if (const std::size_t open = type.find('{'); open != std::string::npos)
    parameter.choices = CLI::detail::split(type.substr(open + 1, type.find('}') - open - 1), ',');
  const std::string& name = parameter.names.back();
  parameter.takes_file =
      type.starts_with("FILE") || name.starts_with("FILE") || name == "RULES" || name == "LOG";
  return parameter;
}

Outline outline_of(const CLI::App& program) {
  Outline outline;
  for (const CLI::App* app : program.get_subcommands({})) {
    CommandOutline command{.name = app->get_name(),
                           .description = app->get_description(),
                           .footer = app->get_footer()};
    for (const CLI::Option* option : app->get_options()) {
      if (option == app->get_help_ptr()) continue;
      (option->get_positional() ? command.operands : command.options)
          .push_back(parameter_of(*option));
    }
    outline.push_back(std::move(command));
  }
  return outline;
}

void add_init(CommandLine& line) {
  const auto [options, init] =
      line.add<InitArguments>("init", "Write a commented rule file from recipes");
  options.footer("sluice init login=/api/login sms --behind local --phone-country 86");
  options
      .add_option("RECIPE", init.recipes,
                  "What to protect, each perhaps with its path, as NAME=PATH (default: all)")
      ->type_name(fmt::format("{{{}}}", fmt::join(recipe_names, ",")));
  options
      .add_option("--behind", init.behind,
                  "What stands in front, which is needed: none, local (a proxy on this machine), "
                  "or the proxies' addresses and ranges, with commas between")
      ->type_name("{none,local} or ADDRESSES")
      ->delimiter(',')
      ->allow_extra_args(false);
  options.add_option("--upstream", init.upstream, "The application's URL")->capture_default_str();
  options.add_option("--listen", init.listen,
                     "HOST:PORT (default: 127.0.0.1:8080 behind local, else 0.0.0.0:8080)");
  options.add_option("--admin", init.admin,
                     "HOST:PORT for the dashboard and the admin API, whose token is generated");
  options.add_option("--phone-country", init.phone_country,
                     "The calling code of numbers written without one, which sms needs");
  options.add_option("--phone-field", init.phone_field, "The parameter that has the phone number")
      ->capture_default_str();
  options.add_option("--account-field", init.account_field, "The parameter that has the account")
      ->capture_default_str();
  options.add_option("-o,--output", init.output, "The file to write, or - for standard output")
      ->type_name("FILE")
      ->capture_default_str();
  options.add_flag("--force", init.force, "Replace the file if it exists");
}

void add_manual(CommandLine& line) {
  const auto [options, manual] =
      line.add<ManualArguments>("manual", "Print the man page, or a shell's completion script");
  options.add_option("FORMAT", manual.format, "man, bash, zsh or fish")
      ->check(CLI::IsMember({"man", "bash", "zsh", "fish"}))
      ->required();
  manual.outline = [program = options.get_parent()] { return outline_of(*program); };
}

}  // namespace

void add_setup_commands(CommandLine& line) {
  add_init(line);
  add_manual(line);
}

}  // namespace sluice::cli
