#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/call.hpp>
#include <sluice/limit.hpp>

// The messages of envoy.service.ratelimit.v3, as far as Sluice reads and writes them.
namespace sluice::server::tokens {

struct RateLimitRequest {
  struct Descriptor {
    Fields entries{};
    bool has_limit = false;
    std::optional<std::uint64_t> hits_addend{};
  };
  static constexpr std::size_t most_descriptors = 64;
  static constexpr std::size_t most_entries = 64;

  /// It borrows `message`. Throws `std::invalid_argument` with the cause.
  explicit RateLimitRequest(std::string_view message);

  std::string_view domain;
  std::vector<Descriptor> descriptors;
  std::uint32_t hits_addend = 0;
};

struct RateLimitResponse {
  struct Status {
    bool is_over_limit = false;
    std::optional<Quota> quota{};
  };

  /// Its overall code follows from the statuses.
  [[nodiscard]] std::string encode() const;

  std::vector<Status> statuses;
  /// These two are lines of "Name: value\r\n".
  std::string response_headers;
  std::string request_headers;
  std::string body;
};

}  // namespace sluice::server::tokens
