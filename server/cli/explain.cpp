#include <arpa/inet.h>

#include <string>

#include <fmt/format.h>
#include <sluice/board.hpp>
#include <sluice/engine.hpp>
#include <sluice/rule_text.hpp>

#include "cli/commands.hpp"
#include "cli/curl_request.hpp"
#include "cli/output.hpp"
#include "live/records.hpp"
#include "rules/rule_file.hpp"

namespace sluice::cli {
namespace {

void check_peer(const ExplainArguments& arguments) {
  in6_addr address{};
  const char* const peer = arguments.peer.c_str();
  if (inet_pton(AF_INET, peer, &address) != 1 && inet_pton(AF_INET6, peer, &address) != 1) {
    throw UsageError(
        fmt::format("--peer {} is not an IP address; give one such as 203.0.113.5", peer));
  }
}

/// Gives `rules` the policies that `sluice serve` would, if Redis has an edit of the file's.
void take_up_edit(const std::string& file, Rules& rules) {
  try {
    const RuleText text(detail::read_rule_bytes(file), file);
    const std::string base = server::version_of(text.policies());
    const auto edit =
        server::read_revision(Board(rules.store.value(), "explain").edit(base).record);
    if (!edit || edit->version == base) return;
    rules.policies = text.with_policies(edit->policies).rules().policies;
    print_line("Edit {} is in force on Redis, and is used here in place of the file's policies",
               edit->version);
  } catch (const std::exception& error) {
    fmt::print(stderr,
               "sluice: using the file's policies, though an edit on Redis may be in force: {}\n",
               detail::printable(error.what()));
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
  check_peer(arguments);
  const CurlRequest given(arguments.request);
  Rules rules = detail::without_listeners_tls(
      detail::read_rules_for(detail::Purpose::decisions, arguments.rules));
  if (rules.store && !rules.store->redis.empty()) take_up_edit(arguments.rules, rules);
  // The log and the state file are the server's, and need not be ours to create.
  rules.decision_log.reset();
  if (rules.store) rules.store->file.reset();
  Engine engine;
  engine.load(rules);

  HttpRequest request = given.view();
  request.peer = arguments.peer;
  Route route = engine.route(request);
  print_line("Request {} {}", request.method, request.target);
  const Explanation explanation = route.explain(request);
  print(explanation);
  if (!explanation.rejection && route.upstream() != nullptr)
    print_line("Upstream {}", route.upstream()->url);
  return 0;
}

}  // namespace sluice::cli
