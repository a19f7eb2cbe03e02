#pragma once

#include "http/body_decoder.hpp"
#include "net/stream.hpp"
#include "proxy/stall.hpp"

namespace sluice::server {

/// Copies bytes both ways after an upgrade, and passes on each side's end.
class Tunnel {
 public:
  Tunnel(Stream& client, Stream& upstream) : client_(client), upstream_(upstream) {}

  /// True if anything changed.
  bool advance();
  [[nodiscard]] bool finished() const;
  /// How long neither side has sent or taken a byte.
  Duration silence(Duration now);

 private:
  Stream& client_;
  Stream& upstream_;
  BodyDecoder outbound_{Framing::until_close};
  BodyDecoder inbound_{Framing::until_close};
  Stall stall_;
};

}  // namespace sluice::server
