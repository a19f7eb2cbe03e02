#include "proxy/body_relay.hpp"

#include "http/message_writer.hpp"

namespace sluice::server {

bool is_backed_up(Stream& to) { return to.output().size() > Buffer::block_size / 4; }

bool relay_body(BodyDecoder& body, Stream& from, Stream& to, Framing framing, Trailers trailers,
                ReplyCopy* copy) {
  if (is_backed_up(to)) return false;
  if (framing == Framing::length && copy == nullptr && body.open() &&
      body.announced() >= Buffer::block_size && from.can_splice_to(to)) {
    const std::optional<std::size_t> size = from.splice_to(to, body.announced());
    body.skip(size.value_or(0));
    return size.has_value();
  }
  Buffer& out = to.output();
  const bool changed = read_body(body, from, [&](std::string_view piece) {
    if (copy != nullptr) copy->add(piece);
    framing == Framing::chunked ? write_chunk(out, piece) : out.append(piece);
  });
  if (framing == Framing::chunked && changed && body.done()) {
    write_last_chunk(out, trailers == Trailers::keep ? body.trailers() : std::string_view());
  }
  return changed;
}

}  // namespace sluice::server
