#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "net/stream.hpp"
#include "proxy/stall.hpp"

namespace sluice::server {

/// Tells a client that has gone from one that has only finished sending. Both send a FIN, and only
/// a write tells them apart: the first answers it with a reset. So when nothing else has been
/// written, this sends the "H" that every reply begins with.
class HangUpDetector {
 public:
  explicit HangUpDetector(Stream& client) : client_(client) {}

  /// For every step, so that writes after the FIN are known.
  void observe() {
    if (client_.peer_closed() && !sent_at_close_) sent_at_close_ = client_.sent();
  }

  /// For each sweep. Inside a reply no byte can be sent ahead, so there a FIN followed by silence
  /// has to be taken as a hang-up.
  [[nodiscard]] bool has_gone(Duration now, bool inside_reply) {
    constexpr std::chrono::milliseconds grace{500};
    if (stall_.measure(now, is_untested()) <= grace) return false;
    if (!inside_reply) test();
    return inside_reply;
  }

  /// Whether the client has sent a FIN, and been sent nothing since.
  [[nodiscard]] bool is_untested() const {
    return sent_at_close_ == client_.sent() && client_.output().empty();
  }
  /// Only while `is_untested`, and before the reply.
  void test() {
    client_.output().append("H");
    sent_ahead_ = true;
  }

  /// For each head just added to the client's output.
  void after_head() {
    if (std::exchange(sent_ahead_, false)) client_.output().consume(1);
  }

 private:
  Stream& client_;
  std::optional<std::uint64_t> sent_at_close_;
  Stall stall_;
  bool sent_ahead_ = false;
};

}  // namespace sluice::server
