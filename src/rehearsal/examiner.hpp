#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/rehearsal.hpp>

#include "key/client.hpp"
#include "rehearsal/adaptation.hpp"

namespace sluice::detail {

/// Finds out what a log line tells that the rules could use.
class Examiner {
 public:
  struct Result {
    Evidence evidence{};
    /// Borrowed from the line.
    std::string_view user{};
  };

  Examiner(const Rules& rules, const RehearsalOptions& options);

  /// As `Rehearsal::headers`.
  [[nodiscard]] const std::vector<std::string>& headers() const { return headers_; }
  [[nodiscard]] Result examine(const LoggedRequest& logged);

 private:
  enum class Peer { nameless, name, address, proxy };

  Peer kind_of(std::string_view peer);

  bool log_names_users_;
  std::string client_header_;
  /// Empty unless a header is the rules' source of users.
  std::string user_header_;
  ProxyTrust proxies_;
  std::vector<std::string> listed_headers_;
  std::vector<std::string> headers_;
  /// Behind a proxy, most lines have one peer.
  std::string last_proxy_;
};

/// The request as far as it is known. It borrows from `logged`.
[[nodiscard]] HttpRequest request_of(const LoggedRequest& logged);

/// The value behind the `stand_in_name` of a field such as "param.mobile", if the line has one.
[[nodiscard]] std::optional<std::string> stand_in_value(const LoggedRequest& logged, FieldKind kind,
                                                        std::string_view name,
                                                        Evidence::Client client);

}  // namespace sluice::detail
