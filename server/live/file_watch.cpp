#include "live/file_watch.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace sluice::server {

FileWatch::FileWatch() : inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

FileWatch::Stamp FileWatch::stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return {static_cast<std::int64_t>(status.st_dev),
          static_cast<std::int64_t>(status.st_ino),
          status.st_size,
          status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

void FileWatch::follow(const std::vector<std::filesystem::path>& files) {
  std::map<std::filesystem::path, Stamp> stamps;
  for (const std::filesystem::path& file : files) {
    const auto known = stamps_.find(file);
    stamps.emplace(file, known != stamps_.end() ? known->second : stamp_of(file));
  }
  stamps_ = std::move(stamps);
  aim();
}

// The directory's watch sees a new file of the name from its first byte. The file's own sees a
// writer that reaches it by another path, as from outside a container.
void FileWatch::aim() {
  constexpr std::uint32_t events =
      IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_EXCL_UNLINK;
  std::map<Target, std::filesystem::path> targets;
  std::set<int> watches;
  for (const auto& [file, stamp] : stamps_) {
    std::error_code ignored;
    const auto real = std::filesystem::weakly_canonical(absolute(file, ignored), ignored);
    for (const auto& [path, name] : {std::pair(real, std::string()),
                                     std::pair(real.parent_path(), real.filename().string())}) {
      const int watch = inotify_add_watch(inotify_.get(), path.c_str(), events);
      if (watch < 0) continue;
      targets.emplace(Target(watch, name), file);
      watches.insert(watch);
    }
  }
  for (const auto& [target, file] : targets_) {
    if (!watches.contains(target.first)) inotify_rm_watch(inotify_.get(), target.first);
    if (!targets.contains(target)) being_written_.erase(target);
  }
  targets_ = std::move(targets);
}

void FileWatch::read_events(std::set<std::filesystem::path>& changed) {
  std::array<char, 16 * (sizeof(inotify_event) + NAME_MAX + 1)> buffer{};
  for (ssize_t size = 0; (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size;
         at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      // A close may be among the events that were lost.
      if ((event.mask & IN_Q_OVERFLOW) != 0) being_written_.clear();
      const auto found = targets_.find({event.wd, event.len > 0 ? at + sizeof event : ""});
      if (found == targets_.end()) continue;
      changed.insert(found->second);
      if ((event.mask & IN_MODIFY) != 0) {
        being_written_.insert(found->first);
      } else {
        being_written_.erase(found->first);
      }
    }
  }
}

std::set<std::filesystem::path> FileWatch::changes() {
  std::set<std::filesystem::path> changed;
  for (auto& [file, stamp] : stamps_) {
    const Stamp now = stamp_of(file);
    if (std::exchange(stamp, now) != now) changed.insert(file);
  }
  read_events(changed);
  if (!changed.empty()) aim();
  return changed;
}

}  // namespace sluice::server
