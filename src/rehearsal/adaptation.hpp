#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include <sluice/rehearsal.hpp>

#include "key/expression.hpp"

// Rewrites rules into what one kind of log line can be held to.
namespace sluice::detail {

inline constexpr std::string_view forwarded_for_header = "x-forwarded-for";

/// What a line tells of its request.
struct Evidence {
  enum class Client : std::uint8_t {
    address,
    /// A host name or a pseudonym, which no list can match.
    name,
    /// The peer is a proxy, and whom it spoke for is not logged.
    hidden
  };

  Client client = Client::address;
  bool has_user = false;
  bool has_status = false;
  bool in_whole_seconds = false;
  bool is_masked = false;
  /// Whether `X-Forwarded-For` must stand in for the rules' `client_ip_header`.
  bool lacks_client_header = false;
  /// Which of the first `listed_headers` it has.
  std::bitset<8> headers{};

  bool operator==(const Evidence&) const = default;
};

/// The headers whose values decide who is allowed or exempt, in small letters.
[[nodiscard]] std::vector<std::string> listed_headers(const Rules& rules);

/// The name of the custom field through which a key reads `field` when no request can supply it.
[[nodiscard]] std::string stand_in_name(const KeyField& field);

struct Adaptation {
  struct LimitFate {
    /// Whether it was made a dry run because its refusals would be guesses.
    bool is_uncertain = false;
    /// Why it may not count a request.
    std::string lacks{};
  };

  /// Each limit that is kept is named by its index in `limits`.
  Rules rules{};
  /// One for each limit of the given rules, in order.
  std::vector<LimitFate> limits{};
  /// Each concerns every request of its policy.
  std::vector<Gap> gaps{};
};

/// The result needs no secret, store, file or upstream, and holds no claim and no gate.
[[nodiscard]] Adaptation adapt(const Rules& rules, const Evidence& evidence);

}  // namespace sluice::detail
