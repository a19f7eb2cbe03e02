#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/http.hpp>

// A reply as it is kept for duplicates: "HTTP STATUS", header lines, a blank line and the body.
// Part of the stored format.
namespace sluice::detail {

/// Without cookies, or headers that belong to one connection or moment. Nothing if the body is not
/// there.
[[nodiscard]] std::optional<std::string> store_reply(const HttpResponse& response);

/// Marked as a replay. Other text, such as a C++ function's result, is the body of a 200.
[[nodiscard]] HttpReply replay_reply(std::string_view stored);

}  // namespace sluice::detail
