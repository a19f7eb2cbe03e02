#include "support/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace sluice::test {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// `name` ends in "=".
bool is_set(const std::vector<std::string>& environment, std::string_view name) {
  return std::ranges::any_of(environment,
                             [&](const std::string& entry) { return entry.starts_with(name); });
}

void inherit_environment(std::vector<std::string>& environment) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!is_set(environment, text.substr(0, text.find('=') + 1))) environment.emplace_back(text);
  }
}

void redirect(int descriptor, const char* file, int flags) {
  dup2(open(file, flags | O_CLOEXEC), descriptor);
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command, std::vector<std::string> environment) {
  if (!is_set(environment, "STATE_DIRECTORY="))
    environment.push_back("STATE_DIRECTORY=" + (files_.path() / "state").string());
  // The child of a threaded process may not allocate, so everything is prepared here.
  inherit_environment(environment);
  const std::vector<char*> arguments = null_terminated(command);
  const std::vector<char*> variables = null_terminated(environment);
  const std::string out_file = files_.write("out", "");
  const std::string err_file = files_.write("err", "");
  const pid_t parent = getpid();

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  setpgid(pid_, 0);  // On both sides, so that the group exists whichever runs first.
  if (pid_ > 0) return;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, out_file.c_str(), O_WRONLY);
  redirect(STDERR_FILENO, err_file.c_str(), O_WRONLY);
  execvpe(arguments[0], arguments.data(), variables.data());
  _exit(127);
}

ChildProcess::~ChildProcess() {
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void ChildProcess::signal(int number) const { kill(pid_, number); }

std::optional<int> ChildProcess::wait(std::chrono::milliseconds limit) {
  // Only the destructor reaps, so that until then the id cannot pass to another process.
  siginfo_t info{};
  const auto ended = [&] {
    return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
  };
  if (!wait_until(ended, limit)) return std::nullopt;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

}  // namespace sluice::test
