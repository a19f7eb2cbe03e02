#pragma once

#include <filesystem>
#include <string_view>

// Each replaces a file in one step, so that a reader or a crash finds all of the old or all of the
// new, and throws `std::system_error` having changed nothing.
namespace sluice::server {

/// Follows links, and keeps the file's owner, mode and extended attributes. A file that may not be
/// written is not replaced either, nor one that nobody may write. False if it does not hold `old`.
[[nodiscard]] bool rewrite_file(const std::filesystem::path& file, std::string_view old,
                                std::string_view bytes);

/// For its owner only.
void write_private_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace sluice::server
