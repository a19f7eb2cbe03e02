#include "live/serve.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "live/assembly.hpp"
#include "net/descriptor.hpp"

namespace sluice::server {
namespace {

void log_line(LogLevel level, std::string_view text) {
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
  // A closed pipe or a limit on the size of files then fails one write, and not the process.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Tells systemd, if that is what started the process, as sd_notify(3) does.
void notify_manager(std::string_view state) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Sluice never changes the environment.
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable != nullptr ? variable : "";
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), state.data(), state.size(), 0, reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

void reload_on_signal(LiveRules& live) {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  notify_manager(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now / std::chrono::microseconds(1)));
  log_line(LogLevel::info, "SIGHUP: reading the rule file again");
  const std::optional<RulesError> error = live.reload();
  notify_manager("READY=1\nSTATUS=" + (error ? "Not reloaded: " + error->problem : ""));
}

bool is_stop(int signal) { return signal == SIGTERM || signal == SIGINT; }

void run_until_stopped(Assembly& assembly, const sigset_t& signals) {
  notify_manager("READY=1");
  for (int signal = 0; !is_stop(signal = sigwaitinfo(&signals, nullptr));) {
    if (signal == SIGHUP) reload_on_signal(assembly.live());
  }
  notify_manager("STOPPING=1");
  log_line(LogLevel::info, "stopping once requests in flight are done; signal again to stop now");
  assembly.drain();
  const timespec poll_interval{.tv_sec = 0, .tv_nsec = 10'000'000};
  while (!assembly.finished() && !is_stop(sigtimedwait(&signals, nullptr, &poll_interval))) {
  }
}

}  // namespace

int serve(const std::filesystem::path& file, const ServeOptions& options) {
  const sigset_t signals = take_over_signals();
  raise_descriptor_limit();
  try {
    Assembly assembly(file, options.threads, log_line);
    run_until_stopped(assembly, signals);
    return 0;
  } catch (const ListenError& error) {
    log_line(LogLevel::info, error.what());
    return 1;
  }
}

}  // namespace sluice::server
