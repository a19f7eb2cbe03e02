#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "key/reader.hpp"

namespace sluice::test {

struct Request {
  std::string target = "/";
  std::vector<Field> headers{};
  std::string body{};
  std::string peer = "198.51.100.9";
};

/// Reads keys under one set of options. Each result is the key's text, a refusal's status such as
/// "!400", "!skipped" or "!lookup".
class Keys {
 public:
  explicit Keys(const EngineOptions& options = {}) : settings(options) {}

  std::string of(std::string_view key, const Call& call,
                 OnMissing on_missing = OnMissing::per_address);
  std::string of(std::string_view key, const Request& request);

  detail::KeySettings settings;
  detail::MatchedPattern pattern{};
  /// Of the last refusal.
  std::string message;
};

/// `where` of the error that these options cause; empty if they are valid.
std::string fault_in(const EngineOptions& options);

std::string repeated(std::string_view text, std::size_t count);

}  // namespace sluice::test
