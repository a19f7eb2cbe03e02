#include "live/serve.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include <fmt/core.h>

#include <sluice/engine.hpp>

#include "proxy/server.hpp"

namespace sluice::server {
namespace {

void log(LogLevel level, std::string_view text) {
  const std::string_view label = level == LogLevel::warning ? "warning: " : "";
  std::fputs(fmt::format("sluice: {}{}\n", label, text).c_str(), stderr);
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Blocks the signals that the proxy waits for, in this thread and all that it starts.
sigset_t take_over_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Waits for one signal, for ever if `limit` is null.
bool is_told_to_stop(const sigset_t& signals, const timespec* limit) {
  const int number = sigtimedwait(&signals, nullptr, limit);
  if (number == SIGHUP) log(LogLevel::info, "SIGHUP changes nothing; restart to load new rules");
  return number == SIGTERM || number == SIGINT;
}

void run_until_stopped(Server& server, const sigset_t& signals) {
  while (!is_told_to_stop(signals, nullptr)) {
  }
  log(LogLevel::info, "stopping once requests in flight are done; signal again to stop now");
  server.drain();
  const timespec poll_interval{.tv_sec = 0, .tv_nsec = 10'000'000};
  while (!server.finished() && !is_told_to_stop(signals, &poll_interval)) {
  }
}

}  // namespace

int serve(const Rules& rules, const ServeOptions& options) {
  const sigset_t signals = take_over_signals();
  raise_descriptor_limit();
  Engine engine({.log = log});
  engine.load(rules);
  try {
    Server server(engine, rules, {.threads = options.threads, .log = log});
    log(LogLevel::info, fmt::format("listening on {} with {} thread{}", authority(server.address()),
                                    server.threads(), server.threads() == 1 ? "" : "s"));
    run_until_stopped(server, signals);
    return 0;
  } catch (const ListenError& error) {
    log(LogLevel::info, error.what());
    return 1;
  }
}

}  // namespace sluice::server
