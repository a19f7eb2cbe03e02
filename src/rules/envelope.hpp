#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <sluice/permit.hpp>
#include <sluice/policy.hpp>

namespace sluice::detail {

/// An application's own form of refusal, checked.
class Envelope {
 public:
  /// Throws `ConfigError`, whose `where` is "status" or "body", unless every refusal would be JSON.
  explicit Envelope(Refusal refusal);

  [[nodiscard]] int status(Reason reason) const {
    return refusal_.status.value_or(static_cast<int>(reason));
  }
  [[nodiscard]] bool has_body() const { return !refusal_.body.empty(); }
  [[nodiscard]] std::string body(Reason reason, std::string_view message,
                                 std::int64_t retry_after) const;

 private:
  Refusal refusal_;
};

}  // namespace sluice::detail
