#pragma once

#include <iconv.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace sluice::replay {

/// Reads a plain or gzipped file as lines of UTF-8.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{1} << 20;
  /// How many bytes after any line may be read, as the JSON parser does.
  static constexpr std::size_t padding = 64;

  struct Line {
    enum class State { whole, too_long, cut_short };

    /// Without its line break or a byte order mark. It lasts until the next line is read.
    std::string_view text{};
    State state = State::whole;
  };

  /// "-" is standard input. Throws `std::system_error`.
  explicit LineReader(const std::string& path);

  [[nodiscard]] std::optional<Line> next();
  /// Of the file as it is stored.
  [[nodiscard]] std::uint64_t bytes_read() const;
  /// Why the reading ended early, with the remedy; empty if it did not.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  /// Moves what is unread to the front, and adds more. False at the end.
  bool refill();
  void read_stored();
  void recognise();
  void convert(std::size_t from);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  /// Set for UTF-16, with the bytes of a character that is not yet whole.
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unconverted_;
  std::unique_ptr<char[]> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  bool has_begun_ = false;
  char separator_ = '\n';
  std::string fault_;
};

}  // namespace sluice::replay
