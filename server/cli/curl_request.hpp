#pragma once

#include <string>
#include <vector>

#include <sluice/http.hpp>

#include "cli/commands.hpp"

namespace sluice::cli {

/// The request that curl would send for these options.
class CurlRequest {
 public:
  /// Reads the files that the options name. Throws `UsageError`.
  explicit CurlRequest(RequestArguments arguments);
  CurlRequest(const CurlRequest&) = delete;
  CurlRequest& operator=(const CurlRequest&) = delete;

  /// True of an empty one too.
  [[nodiscard]] bool has_body() const;
  /// Borrows from this object. It has no peer.
  [[nodiscard]] HttpRequest view() const;

 private:
  RequestArguments arguments_;
  std::string body_;
  std::string length_;
  std::vector<Field> headers_;
};

}  // namespace sluice::cli
