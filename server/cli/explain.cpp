#include <arpa/inet.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <sluice/engine.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "text/ascii.hpp"
#include "text/file.hpp"
#include "text/header_value.hpp"

namespace sluice::cli {
namespace {

/// Past any `max_body`, so that a longer file is still seen to be too large.
constexpr std::size_t max_file_bytes = (std::size_t{1} << 30) + 1;

std::string read_data_file(const std::string& name) {
  try {
    return detail::read_file(name == "-" ? "/dev/stdin" : name, max_file_bytes);
  } catch (const std::system_error& error) {
    throw UsageError(
        fmt::format("cannot read the body from {} ({})", name, error.code().message()));
  }
}

std::string body_of(const ExplainArguments& arguments) {
  const bool binary = !arguments.binary_data.empty();
  std::vector<std::string> pieces = binary ? arguments.binary_data : arguments.data;
  for (std::string& piece : pieces) {
    if (!piece.starts_with('@')) continue;
    piece = read_data_file(piece.substr(1));
    if (!binary) std::erase_if(piece, [](char c) { return c == '\r' || c == '\n'; });
  }
  return fmt::format("{}", fmt::join(pieces, "&"));
}

/// `defaults`, but for those that `lines` name, and then `lines`. As in curl, "Name:" only removes
/// a header, and "Name;" sends an empty one.
std::vector<Field> headers_of(const std::vector<std::string>& lines, std::vector<Field> defaults) {
  std::vector<Field> given;
  for (const std::string_view line : lines) {
    const std::size_t mark = line.find_first_of(":;");
    const std::string_view name = line.substr(0, mark);
    if (mark == std::string_view::npos || !detail::is_http_token(name)) {
      throw UsageError("a header lacks its name or its colon; write -H 'Name: value'");
    }
    std::erase_if(defaults, [&](const Field& field) {
      return detail::equals_ignoring_case(field.name, name);
    });
    const std::string_view value = detail::trim_blanks(line.substr(mark + 1));
    if (!value.empty() || line[mark] == ';') given.push_back({name, value});
  }
  defaults.insert(defaults.end(), given.begin(), given.end());
  return defaults;
}

void check_arguments(const ExplainArguments& arguments) {
  in6_addr address{};
  const char* const peer = arguments.peer.c_str();
  if (inet_pton(AF_INET, peer, &address) != 1 && inet_pton(AF_INET6, peer, &address) != 1) {
    throw UsageError(
        fmt::format("--peer {} is not an IP address; give one such as 203.0.113.5", peer));
  }
  if (!arguments.method.empty() && !detail::is_http_token(arguments.method)) {
    throw UsageError(
        fmt::format("-X '{}' is not a method; give one such as POST", arguments.method));
  }
  const std::string& target = arguments.target;
  if (!target.starts_with('/') && target != "*" && target.find("://") == std::string::npos) {
    throw UsageError(
        fmt::format("'{}' is not a path; begin it with /, and give a method with -X", target));
  }
}

bool read_alike(const Explanation::Key& a, const Explanation::Key& b) {
  return a.expression == b.expression && a.value == b.value && a.notes == b.notes;
}

/// Limits that share a key are listed together, above it.
void print(const Explanation::Match& match) {
  print_line("Policy {} matches {}", match.policy, match.pattern);
  for (std::size_t i = 0; i < match.keys.size(); ++i) {
    const Explanation::Key& key = match.keys[i];
    print_line("  Limit {}", key.limit);
    if (i + 1 < match.keys.size() && read_alike(key, match.keys[i + 1])) continue;
    print_line("    key {} = {}", key.expression, key.value.empty() ? "(not counted)" : key.value);
    for (const std::string& note : key.notes) print_line("    {}", note);
  }
}

void print(const Explanation& explanation) {
  print_line("Client {} ({})", explanation.client_address, explanation.client_reason);
  for (const Explanation::Match& match : explanation.matches) print(match);
  if (explanation.rejection) {
    print_line("Refused with {}: {}", explanation.rejection->status(),
               explanation.rejection->message);
  } else if (explanation.matches.empty()) {
    print_line("No policy matches, so the request is forwarded.");
  } else if (explanation.preflight) {
    print_line("This is a preflight, which is forwarded and spends nothing.");
  }
}

}  // namespace

int run(const ExplainArguments& arguments) {
  check_arguments(arguments);
  Engine engine;
  engine.load(read_rules(arguments.rules));

  const bool has_body = !arguments.data.empty() || !arguments.binary_data.empty();
  const std::string body = body_of(arguments);
  const std::string length = std::to_string(body.size());
  std::vector<Field> defaults;
  if (has_body)
    defaults = {{"Content-Type", "application/x-www-form-urlencoded"}, {"Content-Length", length}};
  const std::vector<Field> headers = headers_of(arguments.headers, std::move(defaults));

  HttpRequest request{.method = arguments.method,
                      .target = arguments.target,
                      .headers = headers,
                      .body = body,
                      .peer = arguments.peer};
  if (request.method.empty()) request.method = has_body ? "POST" : "GET";

  Route route = engine.route(request);
  print_line("Request {} {}", request.method, request.target);
  const Explanation explanation = route.explain(request);
  print(explanation);
  if (!explanation.rejection && route.upstream() != nullptr)
    print_line("Upstream {}", route.upstream()->url);
  return 0;
}

}  // namespace sluice::cli
