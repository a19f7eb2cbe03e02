#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>
#include <sluice/permit.hpp>
#include <sluice/rules.hpp>

#include "rules/envelope.hpp"

namespace sluice::detail {

/// Turns permits into HTTP, as one rule file asks.
class ReplyWriter {
 public:
  explicit ReplyWriter(const Rules& rules)
      : dialect_(rules.quota_headers), origins_(rules.cors_origins) {}

  /// `envelope` may be null.
  [[nodiscard]] HttpReply refusal(const Permit& permit, const Envelope* envelope,
                                  std::string_view origin) const;
  void append_admitted(const Permit& permit, std::string_view origin, std::string& headers) const;

 private:
  void append_quota(const Quota& quota, std::string& headers) const;
  void append_exposed(std::string& headers) const;
  /// The origin if it is listed, or else "*" if that is, or else nothing.
  [[nodiscard]] std::string_view allowed(std::string_view origin) const;

  QuotaHeaders dialect_;
  std::vector<std::string> origins_;
};

}  // namespace sluice::detail
