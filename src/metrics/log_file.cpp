#include "metrics/log_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <sluice/error.hpp>

#include "text/printable.hpp"

namespace sluice::detail {
namespace {

int open_log(const std::string& file) {
  // Without O_NONBLOCK, opening a pipe would wait for its reader. Standard output keeps its flags,
  // which other processes share.
  constexpr int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const int descriptor =
      file == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(file.c_str(), flags, 0640);
  if (descriptor >= 0) return descriptor;
  const int error = errno;
  throw ConfigError(
      "decision_log.file",
      fmt::format(
          "cannot open {} ({}); {}", printable(file), std::generic_category().message(error),
          error == ENXIO ? "start the pipe's reader first, or write \"-\" for standard output"
                         : "give a file in a directory that exists and that Sluice may write to"));
}

}  // namespace

LogFile::LogFile(const DecisionLog& settings, LogSink log)
    : name_(settings.file),
      max_size_(settings.max_size),
      log_(std::move(log)),
      descriptor_(open_log(name_)) {}

LogFile::~LogFile() { close(descriptor_); }

void LogFile::retire() { deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(1); }

std::size_t LogFile::write(std::string_view lines) {
  if (is_torn_ && write_some("\n") == 0) return 0;
  std::size_t count = 0;
  while (!lines.empty() && (is_torn_ || has_room())) {
    // A pipe takes this much at once, and mixes no other writer's bytes into it.
    std::string_view piece = lines.substr(0, PIPE_BUF);
    if (const std::size_t end = piece.rfind('\n'); end != std::string_view::npos)
      piece = piece.substr(0, end + 1);
    piece = piece.substr(0, write_some(piece));
    if (piece.empty()) break;
    count += static_cast<std::size_t>(std::ranges::count(piece, '\n'));
    lines.remove_prefix(piece.size());
  }
  return count;
}

std::size_t LogFile::write_some(std::string_view bytes) {
  while (wait_for_reader()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written > 0) {
      is_torn_ = bytes[written - 1] != '\n';
      return static_cast<std::size_t>(written);
    }
    if (errno == EAGAIN) continue;
    complain(std::generic_category().message(errno));
    break;
  }
  return 0;
}

bool LogFile::has_room() {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode) ||
      std::cmp_less(status.st_size, max_size_))
    return true;
  complain("it has reached max_size; rotate it, or raise decision_log.max_size");
  return false;
}

bool LogFile::wait_for_reader() const {
  // A file is always ready, so the deadline costs it no line.
  pollfd wanted{.fd = descriptor_, .events = POLLOUT, .revents = 0};
  for (int milliseconds = 0; poll(&wanted, 1, milliseconds) <= 0; milliseconds = 50) {
    if (std::chrono::steady_clock::now() > deadline_.load()) return false;
  }
  return true;
}

void LogFile::complain(const std::string& cause) {
  if (std::exchange(last_complaint_, cause) == cause || !log_) return;
  log_(LogLevel::warning,
       fmt::format("the decision log {} drops lines: {}", printable(name_), cause));
}

}  // namespace sluice::detail
