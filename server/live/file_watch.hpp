#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "net/descriptor.hpp"

namespace sluice::server {

/// Notices when files change. It compares what `stat` says, which sees through any swap of links
/// and works on any file system. inotify adds what only it knows: that a writer has not finished.
class FileWatch {
 public:
  FileWatch();

  /// Whether inotify could be had.
  [[nodiscard]] bool sees_writers() const { return static_cast<bool>(inotify_); }

  /// Watches these files, which need not exist, and no others.
  void follow(const std::vector<std::filesystem::path>& files);
  /// Those that have changed since the last call. It does not block.
  [[nodiscard]] std::set<std::filesystem::path> changes();
  /// Whether, as of `changes`, one was written to and has not been closed since.
  [[nodiscard]] bool is_being_written() const { return !being_written_.empty(); }

 private:
  using Stamp = std::array<std::int64_t, 7>;
  /// A watch descriptor, and the name within it if it is a directory's.
  using Target = std::pair<int, std::string>;

  static Stamp stamp_of(const std::filesystem::path& file);
  void aim();
  void read_events(std::set<std::filesystem::path>& changed);

  Descriptor inotify_;
  std::map<std::filesystem::path, Stamp> stamps_;
  std::map<Target, std::filesystem::path> targets_;
  std::set<Target> being_written_;
};

}  // namespace sluice::server
