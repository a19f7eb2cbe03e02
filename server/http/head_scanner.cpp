#include "http/head_scanner.hpp"

namespace sluice::server {
namespace {

constexpr ProtocolError bare_line_feed{400, "a line of the head ends in LF instead of CR LF"};
constexpr ProtocolError folded{400, "a line of the head begins with white space (a folded header)"};
constexpr ProtocolError first_line_too_long{414, "the first line is over 64 KiB"};
constexpr ProtocolError too_long{431, "the head is over 64 KiB"};

}  // namespace

std::string_view HeadScanner::scan(std::string_view input) {
  input = input.substr(0, max_head_size);
  while (error_ == nullptr) {
    const std::size_t feed = input.find('\n', scanned_);
    if (feed == std::string_view::npos) {
      scanned_ = input.size();
      if (scanned_ == max_head_size) error_ = line_start_ == 0 ? &first_line_too_long : &too_long;
      break;
    }
    const std::string_view line = input.substr(line_start_, feed - line_start_);
    if (line == "\r") {
      *this = {};
      return input.substr(0, feed + 1);
    }
    if (!line.ends_with('\r')) error_ = &bare_line_feed;
    if (line.starts_with(' ') || line.starts_with('\t')) error_ = &folded;
    if (line_start_ == 0) second_line_start_ = feed + 1;
    scanned_ = line_start_ = feed + 1;
  }
  return {};
}

std::optional<std::string_view> HeadScanner::first_line(std::string_view input) const {
  if (error_ != nullptr || second_line_start_ == 0) return std::nullopt;
  return input.substr(0, second_line_start_ - 2);
}

}  // namespace sluice::server
