#include "proxy/tunnel.hpp"

#include "proxy/body_relay.hpp"

namespace sluice::server {
namespace {

bool copy(BodyDecoder& bytes, Stream& from, Stream& to) {
  bool changed = relay_body(bytes, from, to, Framing::until_close, Trailers::drop);
  changed |= to.flush();
  if (bytes.done() && to.output().empty()) to.end_output();
  return changed;
}

}  // namespace

bool Tunnel::advance() {
  const bool changed = copy(outbound_, client_, upstream_);
  return copy(inbound_, upstream_, client_) || changed;
}

bool Tunnel::finished() const {
  if (inbound_.open()) return false;
  return upstream_.broken() || (!outbound_.open() && upstream_.output().empty());
}

Duration Tunnel::silence(Duration now) {
  return stall_.measure(now, true, client_.traffic() + upstream_.traffic());
}

}  // namespace sluice::server
