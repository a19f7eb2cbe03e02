#pragma once

#include <string_view>

namespace sluice::server::admin {

/// The text of openapi.yaml.
[[nodiscard]] std::string_view openapi_text();

}  // namespace sluice::server::admin
