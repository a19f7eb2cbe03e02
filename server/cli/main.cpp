#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <sluice/error.hpp>
#include <sluice/version.hpp>

#include "cli/commands.hpp"
#include "text/printable.hpp"

namespace sluice::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("sluice {}", version()));
    app_.require_subcommand(0, 1);
    add_serve();
    add_check();
    add_explain();
    add_sign();
    add_lock();
    add_deferred();
    add("doctor", "Check the store, and say what to change", doctor_);
  }

  int execute(int argc, char** argv) {
    try {
      app_.parse(take_locked_command(argc, argv), argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : exit_bad_input;
    }
    if (!app_.get_subcommands().empty()) return status_;
    fmt::print(stderr, "{}", app_.help());
    return exit_bad_input;
  }

 private:
  /// A command whose first argument is the rule file.
  template <class Arguments>
  CLI::App& add(const std::string& name, const std::string& description, Arguments& arguments) {
    CLI::App& command = *app_.add_subcommand(name, description);
    command.add_option("RULES", arguments.rules, "The rule file")->required();
    command.callback([this, &arguments] { status_ = run(arguments); });
    return command;
  }

  void add_serve() {
    CLI::App& command = add("serve", "Run the reverse proxy", serve_);
    command.add_option("--threads", serve_.threads, "Event loops (default: one for each core)")
        ->check(CLI::Range(1, 1024));
  }

  void add_lock() {
    CLI::App& command = add("lock", "Run a command on one node at a time", lock_);
    command.footer("The command comes last: sluice lock RULES NAME [OPTIONS] -- COMMAND...");
    command.add_option("NAME", lock_.name, "The lock's name")->required();
    command.add_option("--value", lock_.values, "What is locked; one for each field of its key")
        ->allow_extra_args(false);
    command.add_option("--wait", lock_.wait, "How long to wait for it")->capture_default_str();
    command.add_option("--at-least", lock_.at_least,
                       "The shortest that it is held (default: 5s, or 0s with --wait)");
    command.add_option("--max-hold", lock_.max_hold, "The longest that it is held")
        ->capture_default_str();
    command.add_option("--lease", lock_.lease, "How long it outlives a crash")
        ->capture_default_str();
    command.add_option("--naming", lock_.naming,
                       "sluice, lock4j or redisson (default: as in the rules, or sluice)");
  }

  /// Keeps what follows `--` from CLI11, which splits a word such as "[a,b]". Returns how many
  /// arguments are left.
  int take_locked_command(int argc, char** argv) {
    if (argc < 2 || argv[1] != std::string_view("lock")) return argc;
    char** const end = argv + argc;
    char** const mark = std::find(argv, end, std::string_view("--"));
    if (mark != end) lock_.command.assign(mark + 1, end);
    return static_cast<int>(mark - argv);
  }

  void add_deferred() {
    CLI::App& command = add("deferred", "List deferred requests, or retry or drop one", deferred_);
    CLI::Option* retry =
        command.add_option("--retry", deferred_.retry, "Queue this id again, if it is set aside");
    command.add_option("--drop", deferred_.drop, "Delete this id, if it is queued or set aside")
        ->excludes(retry);
  }

  void add_check() { add("check", "Check a rule file, and summarise it", check_); }

  static void add_curl_options(CLI::App& command, RequestArguments& request) {
    command.add_option("-X,--request", request.method,
                       "The method (default: GET, or POST with a body)");
    command.add_option("-H,--header", request.headers, "A header, as 'Name: value'")
        ->allow_extra_args(false);
    CLI::Option* data =
        command.add_option("-d,--data", request.data, "The body, or @FILE without its line breaks")
            ->allow_extra_args(false);
    command.add_option("--data-binary", request.binary_data, "The body, or @FILE byte for byte")
        ->allow_extra_args(false)
        ->excludes(data);
  }

  void add_explain() {
    CLI::App& command = add("explain", "Show how the rules read one request", explain_);
    command.add_option("PATH", explain_.request.target, "The path and query, or a whole URL")
        ->required();
    add_curl_options(command, explain_.request);
    command.add_option("--peer", explain_.peer, "The address that connects")->capture_default_str();
  }

  void add_sign() {
    CLI::App& command = add("sign", "Sign one request as its policy requires", sign_);
    command.add_option("URL", sign_.request.target, "The URL, or a path on the proxy")->required();
    add_curl_options(command, sign_.request);
    command.add_option("--app", sign_.app,
                       "Who signs (default: the policy's app, or the only one)");
    command.add_option("--nonce", sign_.nonce, "The nonce or webhook-id (default: a random one)");
    command.add_flag("--curl", sign_.curl, "Print a whole curl command, not only the headers");
  }

  CLI::App app_{"Sluice protects the sensitive endpoints of a service.", "sluice"};
  ServeArguments serve_;
  CheckArguments check_;
  ExplainArguments explain_;
  SignArguments sign_;
  DeferredArguments deferred_;
  DoctorArguments doctor_;
  LockArguments lock_;
  int status_ = 0;
};

int report(const char* prefix, const std::exception& error, int status) {
  std::fprintf(stderr, "%s%s\n", prefix, detail::printable(error.what()).c_str());
  return status;
}

}  // namespace
}  // namespace sluice::cli

int main(int argc, char** argv) {
  using namespace sluice::cli;
  try {
    return CommandLine().execute(argc, argv);
  } catch (const sluice::ConfigError& error) {
    return report("", error, exit_bad_input);
  } catch (const UsageError& error) {
    return report("sluice: ", error, exit_bad_input);
  } catch (const std::exception& error) {
    return report("sluice: ", error, exit_failure);
  }
}
