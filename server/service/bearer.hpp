#pragma once

#include <algorithm>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sluice/http.hpp>
#include <sluice/route.hpp>

#include "text/ascii.hpp"
#include "text/hmac.hpp"

namespace sluice::server {

/// The token that a service's callers must show, as "Authorization: Bearer TOKEN". Thread-safe.
class Bearer {
 public:
  explicit Bearer(std::string token) : token_(std::move(token)) {}

  /// The earlier token stops working at once.
  void rotate(std::string token) {
    const std::scoped_lock lock(mutex_);
    token_ = std::move(token);
  }

  /// For the value of an `Authorization` header. Its time says nothing of how much was right.
  [[nodiscard]] bool accepts(std::string_view authorization) const {
    if (!detail::equals_ignoring_case(detail::take_until(authorization, ' '), "Bearer"))
      return false;
    const std::string_view shown = detail::trim_blanks(authorization);
    const std::scoped_lock lock(mutex_);
    return !shown.empty() && detail::equals_in_constant_time(shown, token_);
  }

  /// The 401 for a request that lacks the token, which is in the rule file's `field`.
  [[nodiscard]] std::optional<HttpReply> screen(const HttpRequest& head,
                                                std::string_view field) const {
    const auto header = std::ranges::find_if(head.headers, [](const Field& line) {
      return detail::equals_ignoring_case(line.name, "Authorization");
    });
    if (header != head.headers.end() && accepts(header->value)) return std::nullopt;
    HttpReply reply = problem_reply(401, remedy(field));
    reply.headers += "WWW-Authenticate: Bearer\r\n";
    return reply;
  }

  [[nodiscard]] static std::string remedy(std::string_view field) {
    return "The token is missing or wrong; send \"Authorization: Bearer TOKEN\" with the rule "
           "file's " +
           std::string(field) + ".";
  }

 private:
  mutable std::mutex mutex_;
  std::string token_;
};

}  // namespace sluice::server
