#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <sluice/engine.hpp>
#include <sluice/signer.hpp>

#include "cli/commands.hpp"
#include "cli/curl_request.hpp"
#include "rules/rule_file.hpp"
#include "text/ascii.hpp"
#include "text/printable.hpp"

namespace sluice::cli {
namespace {

/// Half of what Linux allows one argument of a program.
constexpr std::size_t max_argument_bytes = 64 << 10;

/// As it will be sent, which is what must be signed.
std::string url_of(const SignArguments& arguments, const Rules& rules) {
  std::string_view target = arguments.request.target;
  std::string url;
  if (target.starts_with('/') && !rules.listen.empty()) {
    auto [host, port] = listen_address(rules.listen);
    if (host == "0.0.0.0") host = "127.0.0.1";
    if (host.find(':') != std::string::npos) host = host == "::" ? "[::1]" : '[' + host + ']';
    url = fmt::format("http://{}:{}", host, port);
  } else if (target.starts_with('/') && arguments.curl) {
    throw UsageError("the rules have no listen, so --curl needs a whole URL");
  }
  for (const unsigned char byte : detail::take_until(target, '#')) {
    if (byte > ' ' && byte <= '~') {
      url += static_cast<char>(byte);
    } else if (arguments.curl) {
      url += fmt::format("%{:02X}", byte);
    } else {
      throw UsageError("the URL has a space or a character outside ASCII; percent-encode it");
    }
  }
  return url;
}

/// Of the policies that match, the most specific first.
std::vector<Signature> signatures_for(const HttpRequest& request, const Rules& rules) {
  // The patterns alone, so that neither the store nor a user source is reached.
  Rules patterns{.max_body = rules.max_body};
  for (const auto& [name, policy] : rules.policies) {
    if (policy.signature) patterns.policies[name].match = policy.match;
  }
  Engine engine;
  engine.load(patterns);
  const Explanation explanation = engine.route(request).explain(request);
  if (explanation.rejection) throw UsageError(explanation.rejection->message);
  if (explanation.matches.empty()) {
    throw UsageError(fmt::format("no policy with a signature matches {} {}; check -X and the path",
                                 request.method, request.target));
  }
  std::vector<Signature> signatures;
  signatures.reserve(explanation.matches.size());
  for (const Explanation::Match& match : explanation.matches) {
    signatures.push_back(*rules.policies.at(match.policy).signature);
  }
  return signatures;
}

std::string signing_app(std::string app, const std::vector<Signature>& signatures,
                        const Apps& apps) {
  for (const Signature& signature : signatures) {
    if (app.empty()) app = signature.app;
    if (!signature.app.empty() && app != signature.app) {
      throw UsageError(fmt::format("a policy admits only {}, and not {}", signature.app, app));
    }
  }
  if (app.empty() && apps.size() == 1) app = apps.begin()->first;
  if (app.empty()) throw UsageError("say which app signs, with --app NAME");
  if (!apps.contains(app)) {
    throw UsageError(fmt::format("the rule file has no secret for {}; add it to apps", app));
  }
  return app;
}

/// Lines of "Name: value".
std::vector<std::string> signed_headers(const HttpRequest& request, const SignArguments& arguments,
                                        const Rules& rules) {
  std::vector<Signature> signatures = signatures_for(request, rules);
  const Apps apps = rules.apps.value_or(Apps());
  const std::string app = signing_app(arguments.app, signatures, apps);
  std::vector<std::string> lines;
  for (auto signature = signatures.begin(); signature != signatures.end(); ++signature) {
    const auto is_alike = [&](const Signature& other) {
      return other.scheme == signature->scheme && other.headers == signature->headers;
    };
    if (std::any_of(signatures.begin(), signature, is_alike)) continue;
    signature->app = app;
    const Signer signer(*signature, apps.at(app).secrets.front());
    try {
      for (const auto& [name, value] :
           signer.sign({.http = &request}, {.nonce = arguments.nonce})) {
        lines.push_back(fmt::format("{}: {}", name, value));
      }
    } catch (const std::invalid_argument& error) {
      throw UsageError(fmt::format("cannot sign this request: {}", error.what()));
    }
  }
  return lines;
}

/// One word of a POSIX shell.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + '\'';
}

/// For `printf %b`, which shells have built in, so that no limit on arguments applies.
std::string with_octal_escapes(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '\\';
    text += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\0{:03o}", byte);
  }
  return text;
}

std::string curl_line(const CurlRequest& given, const std::vector<std::string>& headers) {
  const HttpRequest request = given.view();
  // Without these two, curl would send another URL than the one that was signed.
  std::string line = "curl --globoff --path-as-is";
  line += request.method == "HEAD" ? " --head" : " -X " + shell_word(request.method);
  for (const std::string& header : headers) {
    if (detail::printable(header) != header) throw UsageError("a header has a control character");
    line += " -H " + shell_word(header);
  }
  if (request.body.size() > max_argument_bytes || detail::printable(request.body) != request.body) {
    line = fmt::format("printf %b {} | {} --data-binary @-",
                       shell_word(with_octal_escapes(request.body)), line);
  } else if (given.has_body()) {
    line += " --data-raw " + shell_word(request.body);
  }
  return line + ' ' + shell_word(request.target);
}

}  // namespace

int run(const SignArguments& arguments) {
  const Rules rules = detail::read_rules_for(detail::Purpose::decisions, arguments.rules);
  RequestArguments options = arguments.request;
  options.target = url_of(arguments, rules);
  const CurlRequest given(options);
  const std::vector<std::string> added = signed_headers(given.view(), arguments, rules);
  if (arguments.curl) {
    options.headers.insert(options.headers.end(), added.begin(), added.end());
    fmt::print("{}\n", curl_line(given, options.headers));
  } else {
    fmt::print("{}\n", fmt::join(added, "\n"));
  }
  return 0;
}

}  // namespace sluice::cli
