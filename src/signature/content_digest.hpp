#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "signature/format.hpp"

// The `Content-Digest` header of RFC 9530.
namespace sluice::detail {

[[nodiscard]] std::string content_digest_of(std::string_view body);
/// Nothing if `header` has a sha-256 or sha-512 digest, and each of those is the body's.
[[nodiscard]] std::optional<Flaw> check_content_digest(std::string_view header,
                                                       std::string_view body);

}  // namespace sluice::detail
