#include "replay/merge.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "replay/log_file.hpp"
#include "replay/wording.hpp"

namespace sluice::replay {
namespace {

Progress progress_of(const std::deque<LogFile>& files) {
  Progress progress{.total_bytes = 0};
  for (const LogFile& file : files) {
    progress.requests += file.report().requests;
    progress.bytes += file.bytes_read();
    if (!file.size()) progress.total_bytes.reset();
    if (progress.total_bytes) *progress.total_bytes += *file.size();
  }
  return progress;
}

/// Always reads on in the log that is furthest behind, so that only the horizon is held.
void read_all(std::deque<LogFile>& files, const ReplayOptions& options, const PackedSink& sink) {
  // Ties go by name, whatever the order of the arguments: "access.log.1" is before "access.log".
  std::vector<LogFile*> ranked;
  ranked.reserve(files.size());
  for (LogFile& file : files) ranked.push_back(&file);
  std::ranges::sort(ranked, [](const LogFile* a, const LogFile* b) {
    if (a->reached() != b->reached()) return a->reached() < b->reached();
    return a->report().name > b->report().name;
  });
  std::set<std::pair<Duration, std::size_t>> unread;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank)
    unread.emplace(ranked[rank]->reached(), rank);

  Horizon horizon(options.horizon_memory, sink);
  for (std::size_t turn = 1; !unread.empty(); ++turn) {
    auto next = unread.extract(unread.begin());
    auto& [reached, rank] = next.value();
    horizon.release_before(reached - Horizon::length);
    if (ranked[rank]->read_into(horizon)) {
      reached = ranked[rank]->reached();
      unread.insert(std::move(next));
    }
    if (options.on_progress && turn % 64 == 0) options.on_progress(progress_of(files));
  }
  horizon.release_before(Duration::max());
}

}  // namespace

std::vector<FileReport> merge_logs(const ReplayOptions& options,
                                   std::span<const std::string> headers, const PackedSink& sink) {
  LineParser parser(headers);
  std::deque<LogFile> files;
  std::vector<FileReport> repeated;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& path : options.logs) {
    struct stat status{};
    const int failed = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
    if (failed != 0 || seen.emplace(status.st_dev, status.st_ino).second) {
      files.emplace_back(path, parser);
    } else {
      repeated.push_back(
          {.name = shown(path, path.size()), .problem = "it is named twice, and was read once"});
    }
  }
  read_all(files, options, sink);
  std::vector<FileReport> reports;
  reports.reserve(options.logs.size());
  for (const LogFile& file : files) reports.push_back(file.report());
  reports.insert(reports.end(), repeated.begin(), repeated.end());
  return reports;
}

}  // namespace sluice::replay
