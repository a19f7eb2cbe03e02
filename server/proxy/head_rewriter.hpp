#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/rules.hpp>

#include "http/head.hpp"
#include "net/buffer.hpp"

namespace sluice::server {

/// The connection that a request came over, and the one that it leaves by.
struct Hop {
  std::string_view peer;
  bool from_trusted_proxy = false;
  /// The Host for a request that has none.
  std::string_view upstream_authority;
  /// In place of the request's own.
  std::string_view target;
  /// Whether a rule reads the reply, which must then not be compressed.
  bool reads_reply = false;
};

/// Decides which of a request's headers reach the upstream, and adds the forwarding ones.
class RequestRewriter {
 public:
  explicit RequestRewriter(const Rules& rules);

  /// Removes the headers that `Connection` names, except those that a rule or the application
  /// relies on. Called before the rules see the request, so that they and the upstream agree.
  void drop_connection_options(RequestHead& head) const;
  /// Writes the head up to its framing and blank line.
  void write(Buffer& out, const RequestHead& head, const Hop& hop) const;

 private:
  [[nodiscard]] bool passes(const Field& field, Header kind, const Hop& hop) const;
  [[nodiscard]] bool believes(const Hop& hop) const;
  void write_forwarding(Buffer& out, const RequestHead& head, const Hop& hop) const;

  bool states_trusted_proxies_;
  std::string_view scheme_;
  /// Empty if the rules name none.
  std::string client_ip_header_;
  std::string user_header_;
  std::vector<std::string> relied_on_;
};

/// Writes a reply's head up to its framing and `Connection`. `added` has whole lines, and its quota
/// headers replace the upstream's of the same name.
void write_reply_fields(Buffer& out, const ReplyHead& head, std::string_view added);

}  // namespace sluice::server
