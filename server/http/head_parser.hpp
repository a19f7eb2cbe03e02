#pragma once

#include <optional>
#include <string_view>

#include "http/head.hpp"
#include "http/head_scanner.hpp"

// Each parser takes a whole head from `HeadScanner`, and overwrites `head` with views into it.
namespace sluice::server {

/// Refuses whatever two servers could read differently.
[[nodiscard]] std::optional<ProtocolError> parse_request(std::string_view text, RequestHead& head);

/// `method` is that of the request that this answers.
[[nodiscard]] std::optional<ProtocolError> parse_reply(std::string_view text,
                                                       std::string_view method, ReplyHead& head);

/// What is already wrong with a request whose head `scanner` has not found whole in `input`.
[[nodiscard]] std::optional<ProtocolError> check_partial_request(const HeadScanner& scanner,
                                                                 std::string_view input);

}  // namespace sluice::server
