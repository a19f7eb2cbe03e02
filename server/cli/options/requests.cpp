#include "cli/commands.hpp"
#include "cli/options/command_line.hpp"

namespace sluice::cli {
namespace {

void add_curl_options(CLI::App& options, RequestArguments& request) {
  options.add_option("-X,--request", request.method,
                     "The method (default: GET, or POST with a body)");
  options.add_option("-H,--header", request.headers, "A header, as 'Name: value'")
      ->allow_extra_args(false);
  CLI::Option* data =
      options.add_option("-d,--data", request.data, "The body, or @FILE without its line breaks")
          ->allow_extra_args(false);
  options.add_option("--data-binary", request.binary_data, "The body, or @FILE byte for byte")
      ->allow_extra_args(false)
      ->excludes(data);
}

void add_explain(CommandLine& line) {
  const auto [options, explain] =
      line.add_on_rules<ExplainArguments>("explain", "Show how the rules read one request");
  options.add_option("PATH", explain.request.target, "The path and query, or a whole URL")
      ->required();
  add_curl_options(options, explain.request);
  options.add_option("--peer", explain.peer, "The address that connects")->capture_default_str();
}

void add_sign(CommandLine& line) {
  const auto [options, sign] =
      line.add_on_rules<SignArguments>("sign", "Sign one request as its policy requires");
  options.add_option("URL", sign.request.target, "The URL, or a path on the proxy")->required();
  add_curl_options(options, sign.request);
  options.add_option("--app", sign.app, "Who signs (default: the policy's app, or the only one)");
  options.add_option("--nonce", sign.nonce, "The nonce or webhook-id (default: a random one)");
  options.add_flag("--curl", sign.curl, "Print a whole curl command, not only the headers");
}

}  // namespace

void add_request_commands(CommandLine& line) {
  add_explain(line);
  add_sign(line);
}

}  // namespace sluice::cli
