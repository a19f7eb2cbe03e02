#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>

#include "key/address.hpp"

namespace sluice::detail {

struct ClientAddress {
  enum class Origin {
    /// The call has no address at all.
    none,
    call,
    untrusted_peer,
    /// The peer is trusted, but its header names no address.
    trusted_peer,
    forwarded,
  };

  Origin origin = Origin::none;
  /// Unset if there is none, or if what the call gives is not an address.
  std::optional<Address> address{};
};

/// Whose forwarding header is believed.
class ProxyTrust {
 public:
  /// Throws `ConfigError`.
  ProxyTrust(const std::vector<std::string>& proxies, std::string header);

  [[nodiscard]] bool trusts(Address address) const;
  /// The rightmost address on the way here that is not a trusted proxy's.
  [[nodiscard]] ClientAddress client_of(const Call& call) const {
    ClientAddress client;
    find_client(call, client);
    return client;
  }
  /// The same, into one that is as yet empty.
  void find_client(const Call& call, ClientAddress& client) const;
  /// Why `client_of` chose so.
  [[nodiscard]] std::string reason(const ClientAddress& client) const;

 private:
  [[nodiscard]] ClientAddress behind(Address proxy, const HttpRequest& request) const;

  std::vector<AddressRange> proxies_;
  std::string header_;
  bool is_rfc7239_;
};

}  // namespace sluice::detail
