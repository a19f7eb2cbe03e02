#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/call.hpp>

#include "signature/format.hpp"

namespace sluice::detail {

/// What `sha256_params` signs of a call: what Tomcat gives a Spring application.
struct ServletContent {
  /// The first value of each name, decoded, as "a=1&b=2" in Java's order.
  std::string parameters{};
  /// The body if its type begins with `application/json`.
  std::string_view json{};
  /// The first thing that is in neither, or else why the call was not read.
  std::optional<Flaw> flaw{};
};

[[nodiscard]] ServletContent servlet_content(const Call& call);

}  // namespace sluice::detail
