#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "http/head.hpp"

namespace sluice::server {

/// Takes a body out of its framing, piece by piece. A chunk's first line may be 4 KiB long and the
/// trailers 16 KiB, which bounds what the caller must hold.
class BodyDecoder {
 public:
  BodyDecoder() = default;
  explicit BodyDecoder(Framing framing, std::uint64_t length = 0);
  explicit BodyDecoder(const Head& head)
      : BodyDecoder(head.framing, head.content_length.value_or(0)) {}

  /// Consumes the front of `input`, and gives the next piece of the body from it. Empty when more
  /// input is needed, or the body is done or has failed.
  [[nodiscard]] std::string_view next(std::string_view& input);
  /// Notes that `size` of the announced bytes went on without passing through `next`.
  void skip(std::uint64_t size);
  /// No more input will come. Only an `orderly` end completes a body that runs until the close.
  void end_of_input(bool orderly);

  [[nodiscard]] bool done() const { return state_ == State::done; }
  [[nodiscard]] bool failed() const { return state_ == State::failed; }
  [[nodiscard]] bool open() const { return !done() && !failed(); }
  /// Why it failed.
  [[nodiscard]] std::string_view cause() const { return cause_; }
  /// How many more bytes the length or the current chunk has announced.
  [[nodiscard]] std::uint64_t announced() const { return remaining_; }
  /// Well-formed lines of "Name: value\r\n".
  [[nodiscard]] std::string_view trailers() const { return trailers_; }

 private:
  enum class State : std::uint8_t {
    fixed,
    until_close,
    chunk_size,
    chunk_data,
    chunk_end,
    trailers,
    done,
    failed,
  };

  /// False if no whole line has arrived.
  bool take_line(std::string_view& input);
  void read_chunk_size(std::string_view line);
  void read_trailer(std::string_view line);
  void fail(std::string_view cause);

  State state_ = State::done;
  std::uint64_t remaining_ = 0;
  std::string_view cause_;
  std::string trailers_;
};

}  // namespace sluice::server
