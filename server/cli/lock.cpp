#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include <fmt/format.h>
#include <sluice/engine.hpp>
#include <sluice/error.hpp>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "rules/rule_file.hpp"
#include "text/duration.hpp"
#include "text/printable.hpp"

namespace sluice::cli {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

/// As `timeout` and shells have them.
constexpr int exit_lost = 124;
constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;

/// More than synchronised clocks and schedulers differ by, and well under cron's minute.
constexpr Duration usual_skew = 5s;
constexpr Duration time_to_stop = 5s;
constexpr Duration check_period = 20ms;
/// A store's timeout suits an open connection, and here the first call must also connect.
constexpr Duration least_store_timeout = 2s;

void say(std::string_view line) {
  std::fprintf(stderr, "sluice: %s\n", detail::printable(line).c_str());
}

/// Reads an option as a rule file reads this field of a lock.
Lock read_option(std::string_view option, std::string_view field, std::string_view text) {
  try {
    const std::string yaml =
        fmt::format("policies: {{ p: {{ lock: {{ {}: {:?} }} }} }}", field, text);
    return *parse_rules(yaml).policies.at("p").lock;
  } catch (const ConfigError& error) {
    const std::string& problem = error.problem();
    throw UsageError(fmt::format("{}:{}", option, problem.substr(problem.find(':') + 1)));
  }
}

LockNaming naming_for(const LockArguments& arguments, const Rules& rules) {
  if (arguments.naming) return read_option("--naming", "naming", *arguments.naming).naming;
  for (const auto& [name, policy] : rules.policies) {
    if (policy.lock && (policy.lock->name.empty() ? name : policy.lock->name) == arguments.name)
      return policy.lock->naming;
  }
  return LockNaming::sluice;
}

struct Terms {
  MutexOptions mutex;
  Duration wait;
  Duration at_least;
};

Terms terms_of(const LockArguments& arguments, const Rules& rules) {
  Terms terms{
      .mutex = {.values = arguments.values,
                .lease = read_option("--lease", "lease", arguments.lease).lease,
                .max_hold = read_option("--max-hold", "max_hold", arguments.max_hold).max_hold,
                .naming = naming_for(arguments, rules)},
      .wait = read_option("--wait", "wait", arguments.wait).wait,
      .at_least = 0s};
  if (arguments.at_least) {
    terms.at_least = read_option("--at-least", "wait", *arguments.at_least).wait;
    if (terms.at_least > terms.mutex.max_hold)
      throw UsageError("--at-least is longer than --max-hold; shorten it, or raise --max-hold");
  } else if (terms.wait == 0s) {
    // Those who wait mean to take turns, so only without a wait is a second run a mistake.
    terms.at_least = std::min(usual_skew, terms.mutex.max_hold);
  }
  return terms;
}

StoreOptions shared_store(const LockArguments& arguments, const Rules& rules) {
  StoreOptions store = rules.store.value_or(StoreOptions{});
  if (store.redis.empty()) {
    throw ConfigError(arguments.rules,
                      "has no Redis, and a lock in memory excludes no other process; add such as "
                      "store: { redis: \"redis://127.0.0.1:6379\" }");
  }
  store.timeout = std::max(store.timeout, least_store_timeout);
  return store;
}

void stop(Job& job) {
  job.signal(SIGTERM);
  const Steady::time_point deadline = Steady::now() + time_to_stop;
  while (!job.status() && Steady::now() < deadline) job.attend(check_period);
  if (job.status()) return;
  say(fmt::format("the command still runs after {}; killing it",
                  detail::format_duration(time_to_stop)));
  job.signal(SIGKILL);
  while (!job.status()) job.attend(check_period);
}

/// Keeps the lock after the command, until `end` or a signal.
void linger(Job& job, const Lease& lease, Steady::time_point end) {
  if (Steady::now() < end && isatty(STDERR_FILENO) != 0)
    say("the command has ended; keeping the lock for the rest of --at-least");
  while (Steady::now() < end && !lease.lost() && !job.attend(check_period)) {
  }
}

int run_holding(const Lease& lease, const LockArguments& arguments, const Terms& terms) {
  const Steady::time_point start = Steady::now();
  Job job(arguments.command, fmt::format("SLUICE_FENCE={}", lease.fence()));
  if (const int error = job.start_error()) {
    say(fmt::format("cannot run {}: {}", arguments.command.front(),
                    std::generic_category().message(error)));
    return error == ENOENT ? exit_not_found : exit_cannot_run;
  }
  bool is_signalled = false;
  while (!job.status() && !lease.lost()) is_signalled |= job.attend(check_period);
  if (!job.status()) {
    say(
        fmt::format("lost the lock {}, as Redis did not renew it or --max-hold ({}) is over; "
                    "stopping the command",
                    arguments.name, arguments.max_hold));
    stop(job);
    return exit_lost;
  }
  if (!is_signalled) linger(job, lease, start + terms.at_least);
  return *job.status();
}

}  // namespace

int run(const LockArguments& arguments) {
  if (arguments.command.empty())
    throw UsageError("give the command after --, as in sluice lock RULES NAME -- ./backup");
  const Rules rules = detail::read_rules_for(detail::Purpose::store, arguments.rules);
  const Terms terms = terms_of(arguments, rules);
  const auto log = [](LogLevel level, std::string_view line) {
    if (level == LogLevel::warning) say(line);
  };
  Engine engine({.store = shared_store(arguments, rules), .log = log});
  const Lease lease = engine.mutex(arguments.name, terms.mutex).try_lock_for(terms.wait);
  if (lease) return run_holding(lease, arguments, terms);
  const bool is_taken = lease.rejection().reason == Reason::locked;
  say(fmt::format("the lock {} {}, so the command was not run", arguments.name,
                  is_taken ? "is taken" : "cannot be had while Redis fails"));
  return is_taken ? EX_TEMPFAIL : EX_UNAVAILABLE;
}

}  // namespace sluice::cli
