#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

namespace sluice::detail {

/// The first `most` bytes of a file or pipe. Throws `std::system_error`.
inline std::string read_file(const std::filesystem::path& path, std::size_t most) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) throw std::system_error(errno, std::generic_category());
  std::string bytes;
  std::array<char, 16384> block{};
  while (bytes.size() < most && std::feof(file.get()) == 0) {
    const std::size_t size =
        std::fread(block.data(), 1, std::min(block.size(), most - bytes.size()), file.get());
    if (std::ferror(file.get()) != 0) throw std::system_error(errno, std::generic_category());
    bytes.append(block.data(), size);
  }
  return bytes;
}

}  // namespace sluice::detail
