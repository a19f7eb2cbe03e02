#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/http.hpp>
#include <sluice/permit.hpp>
#include <sluice/rules.hpp>

#include "rules/envelope.hpp"

namespace sluice::detail {

/// Removes from lines of "Name: value\r\n" those with any of these names.
void drop_headers(std::string& lines, std::initializer_list<std::string_view> names);

/// Turns permits into HTTP, as one rule file asks.
class ReplyWriter {
 public:
  explicit ReplyWriter(const Rules& rules)
      : dialect_(rules.quota_headers), origins_(rules.cors_origins) {}

  /// `envelope` may be null.
  [[nodiscard]] HttpReply refusal(const Permit& permit, const Envelope* envelope,
                                  std::string_view origin) const;
  void append_cors(std::string_view origin, std::string& headers) const;
  void append_admitted(const Permit& permit, std::string_view origin, std::string& headers) const;
  /// Adds the headers that depend on the request at hand.
  void complete_fallback(HttpReply& reply, const Permit& permit, const Rejection& cause,
                         std::string_view origin) const;

 private:
  /// For a reply that was made for an earlier request. `marks` names the headers that say so.
  void adapt_cors(std::string_view origin, std::string_view marks, std::string& headers) const;
  void append_quota(const Quota& quota, std::string& headers) const;
  void append_exposed(std::string& headers) const;
  /// The origin if it is listed, or else "*" if that is, or else nothing.
  [[nodiscard]] std::string_view allowed(std::string_view origin) const;

  QuotaHeaders dialect_;
  std::vector<std::string> origins_;
};

}  // namespace sluice::detail
