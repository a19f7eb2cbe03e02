#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "simulation/checks.hpp"

namespace sluice::simulation {
namespace {

/// Its waits, and for each of its trips to the store a timeout behind one other call.
Micros longest_answer(const Scenario& scenario) {
  Duration lock{};
  Duration queue{};
  for (const auto& [name, policy] : scenario.versions[0].policies) {
    if (policy.lock) lock = std::max(lock, policy.lock->wait);
    for (const Limit& limit : policy.limits)
      queue = std::max(queue, limit.max_wait.value_or(Duration()));
  }
  constexpr int trips = 3;
  return to_micros(lock + queue) + (scenario.is_shared ? trips * 2 * store_timeout : 0);
}

void check_answers(const History& history, Verdict& verdict) {
  const Scenario& scenario = history.scenario;
  const Micros longest = longest_answer(scenario);
  const bool has_gate = scenario.versions[0].policies.at("main").concurrency.has_value();
  for (const Request& request : history.requests) {
    const auto blame = [&](const char* what) {
      verdict.blame(fmt::format("r{} {}", &request - history.requests.data(), what),
                    request.asked.real, request.answered.real);
    };
    const Micros paused =
        history.time_in(Fault::pause, request.node, request.asked.real, request.answered.real);
    if (request.answered.real - request.asked.real - paused > longest) blame("waited too long");
    const bool lacked_room = scenario.is_shared ? request.basis == Basis::full_store
                                                : request.status == 503 && !has_gate;
    if (lacked_room && scenario.has_room_to_share) blame("found no room beside the flood");
    if (request.basis == Basis::full_store && request.is_admitted()) blame("passed without room");
  }
}

/// A key's first refusal by a limit with a ban begins that ban.
void check_bans(const History& history, const std::string& name, const Limit& limit,
                Verdict& verdict) {
  std::map<int, const Request*> first_refusals;
  for (const Request& request : history.requests) {
    // One that failed or went unheard may have begun a ban too.
    const bool may_ban =
        request.status == 429 || request.status == 0 || request.basis == Basis::failure;
    if (may_ban && request.falls_under(name))
      first_refusals.emplace(request.subject(limit.key), &request);
  }
  for (const Request& request : history.requests) {
    const auto found = first_refusals.find(request.subject(limit.key));
    if (!request.is_admitted() || !request.falls_under(name) || found == first_refusals.end())
      continue;
    const Request& banned = *found->second;
    if (banned.refusing_limit != limit.name || banned.basis == Basis::failure ||
        request.basis == Basis::failure || request.asked.real <= banned.answered.real ||
        request.answered.fastest >= banned.asked.fastest + to_micros(limit.ban->duration))
      continue;
    const Request* all = history.requests.data();
    verdict.blame(fmt::format("r{} passed the ban that r{} began", &request - all, &banned - all),
                  banned.asked.real, request.answered.real);
  }
}

}  // namespace

Verdict check_bounds(const History& history) {
  const Scenario& scenario = history.scenario;
  Verdict verdict;
  if (history.most_keys > scenario.max_keys)
    verdict.blame(fmt::format("a table of {} keys held {}", scenario.max_keys, history.most_keys));
  if (history.keys_left > 0)
    verdict.blame(fmt::format("{} keys outlived all their limits and claims", history.keys_left));
  check_answers(history, verdict);
  history.for_each_limit([&](const std::string& name, const Policy&, auto versions) {
    const Limit& limit = *versions[0];
    if (limit.ban && limit.counts == Counts::all) check_bans(history, name, limit, verdict);
  });
  if (scenario.max_keys == default_max_keys) return verdict;
  verdict.cases = std::ssize(history.requests);
  for (const auto check : {check_limits, check_claims}) {
    if (const auto lost = check(history).violation)
      verdict.blame("in a small table, " + lost->what, lost->from, lost->until);
  }
  return verdict;
}

}  // namespace sluice::simulation
