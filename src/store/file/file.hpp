#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace sluice::detail {

/// An open file or directory. Calls throw `std::system_error`.
class File {
 public:
  /// `flags` are those of `open`. A file that this creates is for its owner alone.
  File(const std::filesystem::path& path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Fewer than `size` bytes only at the end of the file.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const;
  void write(std::uint64_t offset, std::string_view bytes) const;
  /// Returns when all that was written is on the disk.
  void sync() const;
  /// Does what it can, and never throws.
  void truncate(std::uint64_t size) const;
  /// False if another has the lock. It is held until the file is closed or the process ends.
  [[nodiscard]] bool try_lock() const;
  /// Whether it has not been removed or replaced.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

 private:
  int number_;
};

/// Makes those of a path's directories that are missing, for their owner alone.
void make_private_directories(const std::filesystem::path& path);

}  // namespace sluice::detail
