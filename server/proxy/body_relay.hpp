#pragma once

#include <string_view>

#include "http/body_decoder.hpp"
#include "net/stream.hpp"
#include "proxy/reply_copy.hpp"

namespace sluice::server {

/// Gives `take` each piece of a body that has arrived, after reading at most once.
/// True if anything changed.
template <class Take>
bool read_body(BodyDecoder& body, Stream& from, Take take) {
  const auto decode = [&] {
    std::string_view input = from.input().view();
    for (auto piece = body.next(input); !piece.empty(); piece = body.next(input)) take(piece);
    const std::size_t used = from.input().size() - input.size();
    from.input().consume(used);
    return used > 0 || !body.open();
  };
  if (!body.open()) return false;
  if (decode()) return true;
  if (from.ended()) {
    body.end_of_input(!from.broken());
    return true;
  }
  if (!from.fill()) return false;
  decode();
  return true;
}

/// Whether a body's trailers go on with it.
enum class Trailers { keep, drop };

/// Moves what has arrived of a body to the output of `to`, in `framing`. Takes nothing while that
/// output is backed up, so a slow reader slows the writer. True if anything changed.
bool relay_body(BodyDecoder& body, Stream& from, Stream& to, Framing framing, Trailers trailers,
                ReplyCopy* copy = nullptr);

/// Whether `relay_body` is holding back.
[[nodiscard]] bool is_backed_up(Stream& to);

}  // namespace sluice::server
