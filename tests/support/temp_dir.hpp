#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sluice::test {

/// A new directory, removed with everything in it at the end of its scope.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Creates or replaces a file in the directory, and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

/// Empty if there is no such file.
[[nodiscard]] std::string read_file(const std::filesystem::path& file);

}  // namespace sluice::test
