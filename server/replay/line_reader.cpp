#include "replay/line_reader.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/format.h>

namespace sluice::replay {
namespace {

constexpr std::size_t chunk_size = 64 << 10;
/// A chunk of UTF-16 grows by half at most.
constexpr std::size_t buffer_size = LineReader::longest_line + 2 * chunk_size + LineReader::padding;

struct Packing {
  std::string_view mark;
  std::string_view name;
  std::string_view unpacker;
};

constexpr std::array<Packing, 5> other_packings{{{"\x28\xB5\x2F\xFD", "zstd", "zstdcat"},
                                                 {"\xFD\x37zXZ", "xz", "xzcat"},
                                                 {"BZh", "bzip2", "bzcat"},
                                                 {"PK\x03\x04", "zip", "unzip -p"},
                                                 {"\x1F\x8B", "gzip twice over", "zcat"}}};

/// Files that were joined have a mark in the middle, and one that was truncated under its writer
/// begins with NULs.
std::string_view without_margins(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  const auto is_margin = [](unsigned char c) { return c <= ' '; };
  while (!line.empty() && is_margin(line.front())) line.remove_prefix(1);
  while (!line.empty() && is_margin(line.back())) line.remove_suffix(1);
  return line;
}

}  // namespace

LineReader::LineReader(const std::string& path)
    : file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) throw std::system_error(errno, std::generic_category());
  // zlib copies nothing for a read of twice its buffer.
  gzbuffer(file_.get(), chunk_size / 2);
  buffer_ = std::make_unique_for_overwrite<char[]>(buffer_size);
}

std::uint64_t LineReader::bytes_read() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

std::optional<LineReader::Line> LineReader::next() {
  Line::State state = Line::State::whole;
  do {
    const std::string_view unread(buffer_.get() + start_, end_ - start_);
    if (const std::size_t size = unread.find(separator_); size != unread.npos) {
      start_ += size + 1;
      return Line{without_margins(unread.substr(0, size)), state};
    }
    if (unread.size() > longest_line) {
      state = Line::State::too_long;
      start_ = end_;
    }
  } while (refill());
  const std::string_view last(buffer_.get() + start_, end_ - start_);
  start_ = end_;
  if (last.empty() && state == Line::State::whole) return std::nullopt;
  return Line{without_margins(last), fault_.empty() ? state : Line::State::cut_short};
}

bool LineReader::refill() {
  if (!fault_.empty()) return false;
  std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  end_ -= std::exchange(start_, 0);
  const std::size_t kept = end_;
  read_stored();
  if (end_ == kept) return false;
  const bool is_first = !std::exchange(has_begun_, true);
  if (is_first) recognise();
  if (converter_) convert(kept);
  const std::string_view text(buffer_.get(), end_);
  if (is_first && text.find('\n') == text.npos && text.find('\r') != text.npos) separator_ = '\r';
  std::memset(buffer_.get() + end_, 0, padding);
  return true;
}

void LineReader::read_stored() {
  const int size = gzread(file_.get(), buffer_.get() + end_, chunk_size);
  const std::error_code cause(errno, std::generic_category());
  end_ += std::max(size, 0);
  int error = Z_OK;
  if (size <= 0) gzerror(file_.get(), &error);
  if (error == Z_ERRNO) {
    fault_ = fmt::format("it cannot be read ({}); name a log file", cause.message());
  } else if (error == Z_BUF_ERROR) {
    fault_ = "its gzip data is cut short; copy it again";
  } else if (error != Z_OK) {
    fault_ = "its gzip data is damaged; copy it again";
  }
}

void LineReader::recognise() {
  const std::string_view start(buffer_.get(), end_);
  for (const Packing& packing : other_packings) {
    if (!start.starts_with(packing.mark)) continue;
    fault_ = fmt::format("it is packed with {}; pipe it through {}, and give - as the log",
                         packing.name, packing.unpacker);
    end_ = 0;
  }
  // As PowerShell saves what it redirects.
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    iconv_t opened = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(opened) == -1)
      throw std::system_error(errno, std::generic_category(), "cannot read UTF-16");
    converter_.reset(opened);
  }
}

void LineReader::convert(std::size_t from) {
  unconverted_.append(buffer_.get() + from, end_ - from);
  char* in = unconverted_.data();
  std::size_t in_left = unconverted_.size();
  char* out = buffer_.get() + from;
  std::size_t out_left = buffer_size - padding - from;
  if (iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ)
    fault_ = "it is not valid UTF-16 throughout; save it as UTF-8";
  unconverted_.erase(0, unconverted_.size() - in_left);
  end_ = out - buffer_.get();
}

}  // namespace sluice::replay
