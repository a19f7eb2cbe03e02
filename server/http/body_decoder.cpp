#include "http/body_decoder.hpp"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "text/ascii.hpp"

namespace sluice::server {
namespace {

constexpr std::size_t max_chunk_line = 4 * 1024;
constexpr std::size_t max_trailers = 16 * 1024;
/// Leaves callers room to add what they already hold.
constexpr std::uint64_t max_chunk = std::numeric_limits<std::int64_t>::max();

bool is_control(char c) { return (static_cast<unsigned char>(c) < ' ' && c != '\t') || c == 0x7f; }

}  // namespace

BodyDecoder::BodyDecoder(Framing framing, std::uint64_t length) {
  if (framing == Framing::chunked) state_ = State::chunk_size;
  if (framing == Framing::until_close) state_ = State::until_close;
  if (framing == Framing::length && length > 0) {
    state_ = State::fixed;
    remaining_ = length;
  }
}

std::string_view BodyDecoder::next(std::string_view& input) {
  while (open() && !input.empty()) {
    if (state_ == State::until_close) return std::exchange(input, input.substr(input.size()));
    if (state_ == State::fixed || state_ == State::chunk_data) {
      const std::string_view piece = input.substr(0, remaining_);
      input.remove_prefix(piece.size());
      skip(piece.size());
      return piece;
    }
    if (!take_line(input)) break;
  }
  return {};
}

void BodyDecoder::skip(std::uint64_t size) {
  remaining_ -= size;
  if (remaining_ == 0) state_ = state_ == State::fixed ? State::done : State::chunk_end;
}

void BodyDecoder::end_of_input(bool orderly) {
  if (state_ == State::until_close && orderly) state_ = State::done;
  if (open()) fail("the connection ended before the body did");
}

bool BodyDecoder::take_line(std::string_view& input) {
  if (state_ == State::chunk_end && !std::string_view("\r\n").starts_with(input.substr(0, 2))) {
    fail("a chunk does not end where its size says");
    return false;
  }
  const bool in_trailers = state_ == State::trailers;
  const std::size_t limit = in_trailers ? max_trailers - trailers_.size() : max_chunk_line;
  const std::size_t feed = input.substr(0, limit).find('\n');
  if (feed == std::string_view::npos) {
    if (input.size() >= limit) {
      fail(in_trailers ? "the trailers are over 16 KiB" : "a chunk's first line is over 4 KiB");
    }
    return false;
  }

  const std::string_view line = input.substr(0, std::max<std::size_t>(feed, 1) - 1);
  if (input[line.size()] != '\r' || std::ranges::any_of(line, is_control)) {
    fail("a line of the chunk framing has a bare LF or a control character");
    return false;
  }
  input.remove_prefix(feed + 1);
  if (in_trailers) {
    read_trailer(line);
  } else if (state_ == State::chunk_size) {
    read_chunk_size(line);
  } else {
    state_ = State::chunk_size;
  }
  return true;
}

void BodyDecoder::read_chunk_size(std::string_view line) {
  // Extensions are never passed on, so they need no reading.
  const std::string_view size = detail::take_until(line, ';');
  const auto [end, error] = std::from_chars(size.begin(), size.end(), remaining_, 16);
  if (error != std::errc() || remaining_ > max_chunk ||
      !detail::trim_blanks({end, size.end()}).empty()) {
    fail("a chunk's size is malformed");
    return;
  }
  state_ = remaining_ > 0 ? State::chunk_data : State::trailers;
}

void BodyDecoder::read_trailer(std::string_view line) {
  const std::string_view name = line.substr(0, line.find_first_of(": \t"));
  if (line.empty()) {
    state_ = State::done;
  } else if (name.empty() || !line.substr(name.size()).starts_with(':')) {
    fail("a trailer is malformed");
  } else {
    trailers_.append(line).append("\r\n");
  }
}

void BodyDecoder::fail(std::string_view cause) {
  state_ = State::failed;
  remaining_ = 0;
  cause_ = cause;
}

}  // namespace sluice::server
